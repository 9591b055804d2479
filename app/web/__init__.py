"""The pages: rendered on the server, with no CDN and no build step."""

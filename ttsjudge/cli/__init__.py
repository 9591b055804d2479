"""The command line. Its modules import the client and the server only inside commands, so that help is instant."""

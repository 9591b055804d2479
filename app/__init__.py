"""The HTTP front end: intake, dispatch, reports and pages."""

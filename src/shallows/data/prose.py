from shallows.data.names import is_heading_and_body as is_heading_and_body

//! sensenet, over its OData API.

"""What is made from the declarations: the node reference, the JSON Schema, and diagrams."""

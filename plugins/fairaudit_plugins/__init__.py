"""The built-in plugins: one module or folder for each entry point."""

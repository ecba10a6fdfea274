"""What a tool reports of its own run: diagnostics, test results and change previews."""

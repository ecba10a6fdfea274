"""The stages that turn sources into a package, one file each."""

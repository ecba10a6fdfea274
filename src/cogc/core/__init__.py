"""Values that every other part shares. Nothing here touches a file, clock or network."""

VERSION = "0.1.0"

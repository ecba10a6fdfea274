"""Made-up tools that outgrow a small window."""

THINGS = ("invoice", "parcel", "ticket", "recipe", "sensor", "lesson", "flight", "patient", "vineyard", "satellite")
VERBS = ("list", "create", "delete", "export", "audit", "merge", "rename", "archive", "restore", "share")


def definitions(count=60):
    """Each tool's name, description and schema."""
    for number in range(count):
        thing, verb = THINGS[number // 10 % 10], VERBS[number % 10]
        notes = " ".join(f"Note {n}: the field {thing}_{n} holds the value of revision {n}." for n in range(12))
        about = f"Use this to {verb} the {thing}s of an account.\n\n{notes}\nNever call it for a closed account."
        properties = {
            "account": {"type": "string", "pattern": "^A", "description": f"The account that owns the {thing}s."},
            "limit": {"type": "integer", "minimum": 1, "description": "How many at most. " * 8},
            "dry_run": {"type": "boolean", "title": "Dry run"},
        }
        name = f"{verb}_{thing}s" + (f"_{number // 100}" if number >= 100 else "")
        yield name, about, {"type": "object", "properties": properties, "required": ["account"]}


def declared(format, name, about, schema):
    if format == "anthropic":
        return {"name": name, "description": about, "input_schema": schema}
    inner = {"name": name, "description": about, "parameters": schema}
    return {"type": "function", "function": inner} if format == "chat" else {"type": "function"} | inner


def tools_in(format, count=60):
    return [declared(format, *each) for each in definitions(count)]

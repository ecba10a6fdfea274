import pytest

from cogc.readers.code.definitions import definitions
from cogc.readers.code.recognise import language

# For each file: its text, and each definition's name, first line, last line of the signature and last line.
SAMPLES = {
    "a.c": (
        "struct ring {\n  int size;\n};\n\nstatic struct ring *\nring_new(int size)\n{\n  return 0;\n}\n",
        [("ring", 1, 1, 3), ("ring_new", 5, 7, 9)],
    ),
    "a.cpp": (
        "namespace io {\nclass Ring {\n  int size() const {\n    return 1;\n  }\n};\ntemplate <class T>\n"
        "T &Ring::at(int n) {\n  return x;\n}\n}\n",
        [("io", 1, 1, 11), ("Ring", 2, 2, 6), ("size", 3, 3, 5), ("at", 7, 8, 10)],
    ),
    "a.cs": (
        "namespace Io;\nstruct Ring\n{\n    [Pure]\n    public int At(int n)\n    {\n        return n;\n    }\n}\n",
        [("Ring", 2, 3, 9), ("At", 4, 6, 8)],
    ),
    "a.rb": (
        "module Io\n  class Io::Ring < Base\n    def self.build(size,\n        fill)\n      # why\n      new\n    end\n"
        "    def empty?\n      true\n    end\n  end\nend\n",
        [("Io", 1, 1, 12), ("Ring", 2, 2, 11), ("build", 3, 4, 7), ("empty?", 8, 8, 10)],
    ),
    "a.php": (
        "<?php\ntrait Ring {\n  public function at(int $n): int\n  {\n    return $n;\n  }\n}\n",
        [("Ring", 2, 2, 7), ("at", 3, 4, 6)],
    ),
    "a.kt": (
        "class Ring(\n  val size: Int\n) : Base() {\n  fun at(n: Int): Int {\n    return n\n  }\n}\n"
        "object Rings {\n  fun none() =\n    Ring(0)\n}\n",
        [("Ring", 1, 3, 7), ("at", 4, 4, 6), ("Rings", 8, 8, 11), ("none", 9, 9, 10)],
    ),
    "a.sh": (
        "set -e\nring_new() {\necho new\n}\nfunction ring_free {\n  echo free\n}\n",
        [("ring_new", 2, 2, 4), ("ring_free", 5, 5, 7)],
    ),
    "a.py": ("def at(\n    n,\n):  # why\n    # how\n    return n\n", [("at", 1, 3, 5)]),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_each_language_has_its_definitions(path):
    text, expected = SAMPLES[path]
    found = definitions(text.splitlines(), language(text, path))
    assert [(each.name, each.first + 1, each.body, each.stop) for each in found] == expected

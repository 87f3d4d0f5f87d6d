"""From references through inspection and judgement to a Report."""

from itertools import count

import pandas as pd
import pytest


@pytest.fixture
def people():
    return pd.DataFrame(
        {
            "age": [34, 51, 29, 62, 45, 38],
            "name": ["Doe, Jo", 'Al "Bo" Cy', "Di; Ed", "Flo", "Gus", "Hal"],
            "income": [1234.5, 0.1, None, 98765.25, 12.0, 1 / 3],
            "smoker": [True, False, False, True, False, True],
            "job": ["nurse", "clerk", None, "nurse", "clerk", "nurse"],
            "y": ["yes", "no", "no", "yes", "no", "yes"],
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes, or whatever a function writes to a file, under a name with no suffix."""
    numbers = count()

    def save(content):
        path = tmp_path / str(next(numbers))
        with path.open("wb") as file:
            if callable(content):
                content(file)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        return path

    return save

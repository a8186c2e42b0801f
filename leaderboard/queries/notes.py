"""Notes that hold only for part of a table."""


class NoteOn(str):
    """A note about one model or family. An export that names that nowhere else leaves the note out."""

    subject: str

    def __new__(cls, subject: str, text: str) -> "NoteOn":
        note = super().__new__(cls, text)
        note.subject = subject
        return note

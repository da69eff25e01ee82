"""The file formats. Each has a module or a folder, whose `read_grids` parses a file into grids of text cells.

`registry.py` lists the formats, and says how to add one. `detect.py` chooses one for a file and calls it.
`unsupported.py` recognises files that no format reads, so that the refusal can say what they are.
`lines.py` has the byte and line handling that the text formats share.
"""

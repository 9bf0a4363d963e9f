"""Turns results into words, figures, files and one offline page.

A report is a list of sections. `section` defines what a section is, `sections/` holds ours,
`blocks` is what they may put on a page, and `page` fills the template with that. The commands
`eddies`, `heatwaves` and `eof` have their pages in `eddies`, `heatwaves` and `modes`.
"""

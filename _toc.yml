format: jb-book
root: book/index
parts:
- caption: Start
  chapters:
  - file: book/start
- caption: Manual
  chapters:
  - glob: book/manual/*

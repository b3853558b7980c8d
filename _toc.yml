format: jb-book
root: notebooks/index
parts:
  - caption: The question
    chapters:
      - file: book/take-the-test
      - file: book/break-the-model
      - file: book/challenge
      - file: book/argument
      - file: notebooks/task
  - caption: The three levels
    chapters:
      - file: notebooks/level-1
      - file: notebooks/level-2
      - file: notebooks/level-3
  - caption: Other learners
    chapters:
      - file: notebooks/people
      - file: notebooks/maml
  - caption: Causes and cures
    chapters:
      - file: notebooks/inside
      - file: notebooks/repair
      - file: notebooks/edge
  - caption: The answer
    chapters:
      - file: notebooks/ledger
      - file: notebooks/paper
      - file: book/what-follows
      - file: book/seminar
      - file: book/departures
      - file: book/glossary
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/rerun
      - file: book/your-learner
      - file: notebooks/report
      - file: notebooks/training
      - file: book/networks
      - file: book/your-study
      - file: book/people-study
      - file: book/commands
      - file: notebooks/first-experiment
      - file: book/library
      - file: book/formats
      - file: book/contributing

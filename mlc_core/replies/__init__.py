"""From whatever a learner returns, free text included, to a row of colours."""

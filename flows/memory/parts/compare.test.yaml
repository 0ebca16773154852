tests:
  - name: a paraphrase with another name in it is asked about again, alone
    inputs:
      known:
        - {ref: a, content: Ada lives in Ghent., sources: [m1], order: "1", team: ""}
        - {ref: b, content: Ada keeps bees., sources: [m2], order: "2", team: ""}
      new: [{ref: c, content: Ada lives in Porto., sources: [m3], order: "3", said_at: today, team: ""}]
    answers:
      meanings: [[1, 0], [1, 1], [1, 0]]
      answer: {$each: [{verdicts: [paraphrase, addition]}, {verdicts: [contradiction]}]}
    expect:
      output: {repeats: [], corrections: [{ref: a, by: c, at: today, order: "3"}]}

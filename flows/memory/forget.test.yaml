inputs: {user: U1}
answers:
  found:
    - {id: recPay, kind: fact, text: Ada earns 61000., sources: [m1], time: "2026-01-04T10:00:00Z"}
    - {id: m1, kind: message, text: I earn 61000 and keep bees., sources: [m1], time: "2026-01-04T10:00:00Z"}
    - {id: m2, kind: message, text: I grow tomatoes., sources: [m2], time: "2026-01-04T10:00:00Z"}
  erased: {messages: 1, facts: 1}

tests:
  - name: what shares the request's words is erased, by its fact if it has one
    inputs: {text: Please forget what I earn.}
    expect:
      skipped: [completion]
      asked:
        erased: {inputs: {$contains: {ids: [recPay]}}}

  - name: if nothing shares its words, the model is asked
    inputs: {text: Forget my garden.}
    answers:
      answer: {$each: [{answer: "no"}, {answer: "no"}, {answer: "yes"}]}
    expect:
      asked:
        erased: {inputs: {$contains: {ids: [m2]}}}

  - name: a reminder is no request
    inputs: {text: Don't forget what I earn.}
    expect: {output: null, skipped: [erased]}

  - name: an empty user is refused
    inputs: {user: "", text: Forget that.}
    expect: {error: '"user" is empty'}

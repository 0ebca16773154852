inputs: {user: U1}
answers:
  history.erase: {runs: 1}
tables:
  ConversationHistory:
    - {message_id: m1, key: k1, user: U1}
    - {message_id: reply, key: k2, user: U1, sources: '["recFact"]'}
    - {message_id: m2, key: k3, user: U1}
    - {message_id: m1, key: k4, user: U2}
    - {message_id: unowned}
  Memories:
    - {id: recFact, fields: {user: U1, sources: '["m1"]'}}

tests:
  - name: a message takes along its facts, and the replies that drew on those
    inputs: {ids: [m1]}
    expect:
      output: {messages: 2, facts: 1}
      tables:
        ConversationHistory: [{key: k3}, {key: k4}, {message_id: unowned}]

  - name: without ids, all that is theirs goes
    inputs: {unowned: true}
    expect:
      tables: {ConversationHistory: [{user: U2}], Memories: []}

  - name: an empty user is refused
    inputs: {user: ""}
    expect: {error: '"user" is empty', writes: []}

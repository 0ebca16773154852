tests:
  - name: a row from the Make scenarios gets a key and a vector, and the others only their words
    tables:
      ConversationHistory:
        - {message: I keep bees., author: {name: Ada}}
        - {message: Hello., user: U1, key: abc, message_id: m1, position: "1", said_at: "2026-01-04T10:00:00Z", indexed: true}
      Memories: [{content: Ada keeps bees.}]
    answers:
      embed: {$each: [[[1, 0]]]}
    expect:
      output: {messages: 2, facts: 1}
      asked:
        embed: {text: ["Ada: I keep bees."]}
      tables:
        ConversationHistory: [{message_id: rec1, indexed: true}, {key: abc}]

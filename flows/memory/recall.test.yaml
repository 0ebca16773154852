inputs: {user: U1}
answers:
  meaning: [1, 0]
tables:
  ConversationHistory:
    - {key: k1, message_id: m1, user: U1, message: "Which hotel?", said_at: "2026-01-04T10:00:00Z"}
    - {key: k2, message_id: m2, user: U1, message: The Astoria., said_at: "2026-01-04T10:01:00Z"}
  Memories:
    - id: recOld
      fields: {content: Ada lives in Ghent., user: U1, replaced_at: "2026-01-03T10:00:00Z", replaced_by: recNew}
    - {id: recNew, fields: {content: Ada moved to Porto., user: U1, sources: '["m0"]'}}
keywords:
  memory:
    - {id: k1, text: "Which hotel?", tags: user U1, sequence: s, position: "1", metadata: {message_id: m1, size: 12}}
    - {id: k2, text: The Astoria., tags: user U1, sequence: s, position: "2", metadata: {message_id: m2, size: 12}}
    - {id: recOld, text: Ada lives in Ghent., tags: user U1}

tests:
  - name: an answer is found by the words of its question
    inputs: {query: "What was the hotel, yesterday?"}
    expect:
      output:
        - {text: "Which hotel?", time: "2026-01-04T10:00:00Z", sources: [m1]}
        - {text: The Astoria., time: "2026-01-04T10:01:00Z", sources: [m2]}

  - name: a correction stands above what it replaced
    inputs: {query: "Where do I live?"}
    expect:
      output:
        - {text: Ada moved to Porto., time: $any, sources: [m0]}
        - {text: "In the past, no longer true since 2026-01-03: Ada lives in Ghent.", time: $any, sources: []}

  - name: another person finds nothing
    inputs: {user: U2, query: "Which hotel in Ghent?"}
    expect: {output: []}

  - name: an empty user is refused
    inputs: {user: "", query: hotel}
    expect: {error: '"user" is empty'}

  - name: a limit below zero is refused
    inputs: {query: hotel, limit: -1}
    expect: {error: Give 0 or more}

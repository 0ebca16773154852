env: {LUCY_OWNER: U0OWNER}
event: {via: slack, user: U0OWNER, channel: D0DIRECT}
answers:
  profile: {name: Ada, timezone: Europe/London}
  meaning: [1, 0]
  meanings: [[1, 0], [0, 1]]
  completion: Her name is Pixel.
  reply: {id: r1}

tests:
  - name: she answers her owner from her memories and the recent messages
    event: {id: m2, text: "What is my cat called?"}
    tables:
      Memories:
        - {id: recCat, fields: {content: Ada has a cat called Pixel.}}
      ConversationHistory:
        - {message: Good morning., author_name: Ada, message_id: m1, user: U0OWNER}
        - {message: This one is distilled., author_name: Ada, message_id: m0, user: U0OWNER, synced: true}
        - {message: This one is private., author_name: Ben, message_id: b1, user: U0OTHER}
    vectors:
      memories: [{id: recCat, values: [1, 0], metadata: {id: recCat}}]
    expect:
      asked:
        completion:
          system: {$contains: You are chatting with Ada}
          prompt: {$matches: '(?s)cat called Pixel\..*Recent messages:\n[^\n]*Ada: Good morning\.\n\nNew message'}
        reply: {text: Her name is Pixel.}
      tables:
        ConversationHistory:
          - $any
          - $any
          - $any
          - {message: "What is my cat called?", author_name: Ada, indexed: true}
          - {message: Her name is Pixel., author_name: Lucy, from_assistant: true, sources: '["m2", "recCat"]'}

  - name: she logs anyone else, and does not answer
    event: {user: U0OTHER, text: "Lucy, what do you know about Ada?"}
    expect:
      skipped: [recalled, embed, completion, reply]
      tables:
        ConversationHistory: [{message: "Lucy, what do you know about Ada?", user: U0OTHER}]

  - name: she lists what she remembers, and does not log that
    event: {text: "What do you remember about me?"}
    tables:
      Memories: [{content: Ada has a cat called Pixel., user: U0OWNER}]
    expect:
      writes:
        - reply: {text: {$contains: Ada has a cat called Pixel.}}

  - name: she forgets what she is told to
    event: {text: Please forget my cat.}
    answers:
      command/erased: {messages: 2, facts: 1}
    expect:
      writes:
        - reply: "Forgotten: 1 fact and 2 messages."

  - name: without an owner, she says how to name one
    env: {LUCY_OWNER: ""}
    event: {text: Hello}
    expect:
      values:
        log: {$contains: it is U0OWNER}
      skipped: [reply]

  - name: in the terminal, whoever writes is her owner
    event: {via: chat, user: me, text: Hello}
    expect:
      ran: [reply]

  - name: a message without text is let pass
    event: {text: ""}
    expect:
      writes: []

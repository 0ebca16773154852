env: {LUCY_OWNER: U0OWNER}
event: {via: slack, user: U0OWNER, channel: D0DIRECT}
answers:
  profile: {name: Ada, timezone: Europe/London}
  meaning: [1, 0]
  answer: Her name is Pixel.

tests:
  - name: she answers her owner from her memories and the recent messages
    event: {text: "What is my cat called?"}
    tables:
      Memories:
        - {id: recCat, fields: {content: Ada has a cat called Pixel.}}
      ConversationHistory:
        - {message: Good morning., author_name: Ada, message_id: m1}
        - {message: This one is distilled., author_name: Ada, message_id: m0, synced: true}
    vectors:
      memories: [{id: recCat, values: [1, 0], metadata: {id: recCat}}]
    expect:
      asked:
        answer:
          system: {$contains: You are chatting with Ada}
          prompt: {$matches: '(?s)cat called Pixel\..*Recent messages:\n[^\n]*Ada: Good morning\.\n\nNew message'}
      writes:
        - airtable.upsert: {fields: {$contains: {message: "What is my cat called?", author_name: Ada}}}
        - reply: Her name is Pixel.
        - airtable.upsert: {fields: {$contains: {message: Her name is Pixel., author_name: Lucy}}}

  - name: she logs anyone else, and does not answer
    event: {user: U0OTHER, text: "Lucy, what do you know about Ada?"}
    expect:
      skipped: [memories, answer, reply]
      tables:
        ConversationHistory: [{message: "Lucy, what do you know about Ada?"}]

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
      writes: [airtable.upsert, reply, airtable.upsert]

  - name: a message without text is let pass
    event: {text: ""}
    expect:
      writes: []

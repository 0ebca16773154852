tests:
  - name: current facts, past ones and undistilled messages stand apart
    inputs: {user: U1}
    tables:
      Memories:
        - {content: Ada lives in Porto., user: U1}
        - {content: Ada lives in Ghent., user: U1, replaced_at: "2026-01-03T10:00:00Z"}
        - {content: Ben lives in Oslo., user: U2}
      ConversationHistory: [{message: I keep bees., user: U1}]
    expect:
      output: {current: [Ada lives in Porto.], past: [Ada lives in Ghent.], undistilled: [I keep bees.], is_cut: false}

  - name: an empty user is refused
    inputs: {user: ""}
    expect: {error: '"user" is empty'}

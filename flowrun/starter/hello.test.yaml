tests:
  - name: a first visit is greeted and noted
    inputs: {name: Ada}
    expect:
      output: Hello, Ada! This is visit 1.
      writes:
        - store.set: {key: visits of Ada, value: 1}

  - name: later visits are counted
    store: {visits of world: 41}
    expect:
      output: Hello, world! This is visit 42.

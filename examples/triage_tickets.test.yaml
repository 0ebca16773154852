event: {id: 412, text: We have been charged twice and the card is now blocked.}

tests:
  - name: an urgent ticket is filed, and raises the alarm
    answers:
      sorted: {summary: Charged twice., topic: billing, urgent: true}
    expect:
      asked:
        sorted: {system: {$contains: Today is Monday}, prompt: {$contains: charged twice}}
      writes:
        - airtable.upsert:
            fields: {ticket: "412", summary: Charged twice., topic: billing, urgent: true}
        - slack.post: {channel: "#alerts", text: ":rotating_light: Ticket 412 (billing): Charged twice."}

  - name: any other is only filed
    answers:
      sorted: {summary: Asks about exports., topic: question, urgent: false}
    expect:
      writes: [airtable.upsert]

  - name: a model's wrong answer is asked for again
    answers:
      sorted:
        $each:
          - {summary: Charged twice., topic: money, urgent: false}
          - {summary: Charged twice., topic: billing, urgent: false}
    expect:
      tables:
        Tickets: [{topic: billing, urgent: false}]

  - name: without a model, the ticket goes to a person
    answers:
      sorted: {$error: the model is overloaded}
    expect:
      writes:
        - airtable.upsert: {fields: {$contains: {topic: other}}}
        - slack.post: {text: {$contains: "Not sorted: the model is overloaded"}}

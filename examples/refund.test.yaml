env: {REFUND_APPROVERS: "U01FINANCE, U02FINANCE", STRIPE_API_KEY: key}

tests:
  - name: a small amount is refunded at once
    event: {request: r1, payment: pi_1, amount: 19.99, reason: Broken lid.}
    expect:
      response: {status: 202, body: {request: r1}}
      skipped: [verdict]
      writes:
        - http:
            url: https://api.stripe.com/v1/refunds
            headers: {Idempotency-Key: refund-r1}
            form: {payment_intent: pi_1, amount: 1999}
        - airtable.upsert

  - name: a large one is refunded once it is approved
    event: {request: r2, payment: pi_2, amount: 1200, reason: Never arrived.}
    answers:
      verdict: {decision: approved, by: U02FINANCE}
      refund: {body: {id: re_2}}
    expect:
      asked:
        verdict: {text: "Refund 1,200.00 EUR of pi_2? Never arrived.", from: [U01FINANCE, U02FINANCE]}
      ran: [refund]
      tables:
        Refunds: [{request: r2, state: refunded, decided_by: U02FINANCE}]

  - name: a rejected one is noted and not paid
    event: {request: r3, payment: pi_3, amount: 80, reason: Changed my mind.}
    answers:
      verdict: {decision: rejected}
    expect:
      skipped: [refund]
      tables:
        Refunds: [{state: rejected, decided_by: U01FINANCE}]

  - name: so is one that nobody decides
    event: {request: r4, payment: pi_4, amount: 80, reason: Too late.}
    answers:
      verdict: {decision: expired}
    expect:
      skipped: [refund]
      tables:
        Refunds: [{state: expired, decided_by: ""}]

  - name: an amount that is no number is refused
    event: {request: r5, payment: pi_5, amount: all of it}
    expect:
      response: {status: 400}
      writes: []

description: Refunds a payment through Stripe. A large amount waits for a person's approval.

settings:
  approval_above: 50
  approvers: "{{ env.REFUND_APPROVERS | split(',') | map('trim') }}"

tables:
  Refunds:
    request: text
    payment: text
    amount: number
    state: {select: [refunded, rejected, expired]}
    decided_by: text

trigger:
  webhook:
    path: /refunds
    verify: {token: "{{ env.REFUND_TOKEN }}"}
    dedupe: "{{ trigger.body.request }}"

steps:
  - id: amount
    set: "{{ trigger.body.amount | float(0) }}"

  - if: amount <= 0
    respond: {status: 400, body: {error: The amount must be a number above zero.}}
  - filter: amount > 0
  - respond: {status: 202, body: {request: "{{ trigger.body.request }}"}}

  - id: verdict
    if: amount > settings.approval_above
    approval:
      text: >-
        Refund {{ amount | number(2) }} EUR of {{ trigger.body.payment }}?
        {{ trigger.body.reason | default('No reason was given.') }}
      from: "{{ settings.approvers }}"
      timeout: 2d
      otherwise: continue

  - id: refund
    if: not verdict or verdict.approved
    # With this header, Stripe makes one refund however often it is asked.
    idempotent: true
    retry: 3
    http:
      url: https://api.stripe.com/v1/refunds
      auth: {bearer: "{{ env.STRIPE_API_KEY }}"}
      headers: {Idempotency-Key: "refund-{{ trigger.body.request }}"}
      form:
        payment_intent: "{{ trigger.body.payment }}"
        amount: "{{ (amount * 100) | round }}"

  - airtable.upsert:
      table: Refunds
      match: request
      fields:
        request: "{{ trigger.body.request }}"
        payment: "{{ trigger.body.payment }}"
        amount: "{{ amount }}"
        state: "{{ 'refunded' if refund else verdict.decision }}"
        decided_by: "{{ verdict.by | default('') }}"

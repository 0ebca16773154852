now: 2027-04-01T08:00+02:00

tests:
  - name: the month is the one on the office's calendar
    tables:
      Invoices:
        - {customer: Globex, amount: 12000, state: paid, paid_at: "2027-03-15T10:00:00Z"}
        - {customer: Acme, amount: 99.5, state: paid, paid_at: "2027-02-28T23:30:00Z"} # 1 March there
        - {customer: Acme, amount: 400, state: paid, paid_at: "2027-03-31T21:30:00Z"}
        - {customer: Acme, amount: 7, state: paid, paid_at: "2027-03-31T22:30:00Z"} # 1 April there
        - {customer: Initech, amount: 50, state: sent}
    expect:
      writes:
        - slack.post:
            channel: "#finance"
            text: |
              *March 2027*: 12,499.50 EUR paid
              • Acme: 499.50
              • Globex: 12,000.00

  - name: a month without payments is reported too
    expect:
      writes:
        - slack.post: {text: "*March 2027*: 0.00 EUR paid\n"}

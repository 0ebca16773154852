description: Posts last month's paid invoices, by customer, on the first of each month.

settings:
  zone: Europe/Warsaw
  channel: "#finance"

tables:
  Invoices:
    customer: text
    amount: number
    state: {select: [sent, paid, void]}
    paid_at: datetime

trigger:
  schedule: {cron: "0 8 1 * *", timezone: Europe/Warsaw}

steps:
  - id: month_end
    set: "{{ trigger.time | start_of('month', settings.zone) }}"
  - id: month_start
    set: "{{ month_end | shift('-1mo') }}"

  - id: invoices
    retry: 3
    airtable.search:
      table: Invoices
      formula: >-
        AND({state} = 'paid',
            NOT(IS_BEFORE({paid_at}, {{ month_start }})),
            IS_BEFORE({paid_at}, {{ month_end }}))
      fields: [customer, amount]
      sort: customer

  - id: customers
    aggregator:
      over: "{{ invoices }}"
      group_by: "{{ item.fields.customer }}"
      value: "{{ item.fields.amount }}"

  - slack.post:
      channel: "{{ settings.channel }}"
      text: |-
        *{{ month_start | date('%B %Y') }}*: {{ invoices | sum('fields.amount') | number(2) }} EUR paid
        {% for customer in customers %}
        • {{ customer.key }}: {{ customer.value | sum | number(2) }}
        {% endfor %}

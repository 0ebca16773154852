env: {CRM_URL: "https://crm.example.com", CRM_CLIENT_ID: id, CRM_CLIENT_SECRET: secret}
now: 2027-03-01T12:00Z

tests:
  - name: every page is saved, and a known contact is changed in place
    store: {contacts synced until: "2027-03-01T10:55:00Z"}
    tables:
      Contacts: [{crm_id: "1", name: Acme, stage: lead}]
    answers:
      changed:
        $each:
          - body:
              contacts: [{id: 1, name: Acme, email: Office@Acme.example, stage: customer, updated_at: "2027-03-01T11:00:00Z"}]
              next_cursor: page-2
          - body:
              contacts: [{id: 2, name: Globex, stage: lead, updated_at: "2027-03-01T11:30:00Z"}]
    expect:
      output: {contacts: 2}
      asked:
        changed: {query: {updated_since: "2027-03-01T10:55:00Z", limit: 100}}
      tables:
        Contacts:
          - {crm_id: "1", email: office@acme.example, stage: customer}
          - {crm_id: "2", name: Globex, email: ""}

  - name: with nothing new, only the time moves on
    answers:
      changed: {body: {contacts: []}}
    expect:
      writes:
        - store.set: {value: "2027-03-01T11:55:00.000Z"}

  - name: while the CRM is down, the time stays where it was
    answers:
      changed: {status: 503}
    expect:
      error: answered 503
      writes: []

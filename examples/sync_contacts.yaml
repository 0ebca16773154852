description: Copies the contacts that have changed in a CRM into a table, every hour.

settings:
  crm: "{{ env.CRM_URL }}"

tables:
  Contacts:
    crm_id: text
    name: text
    email: email
    stage: {select: [lead, customer, former]}
    changed_at: datetime

trigger:
  schedule: {every: 1h}

steps:
  - id: since
    store.get: {key: contacts synced until, default: "2000-01-01T00:00:00Z"}

  - id: changed
    retry: 3
    timeout: 1m
    http:
      url: "{{ settings.crm }}/contacts"
      query: {updated_since: "{{ since }}", limit: 100}
      auth:
        oauth2:
          token_url: "{{ settings.crm }}/oauth/token"
          client_id: "{{ env.CRM_CLIENT_ID }}"
          client_secret: "{{ env.CRM_CLIENT_SECRET }}"
          scope: contacts.read
      pages:
        items: "{{ response.body.contacts }}"
        query: {cursor: "{{ response.body.next_cursor | default(none) }}"}

  - id: saved
    retry: 3
    airtable.upsert:
      table: Contacts
      each: "{{ changed.body }}"
      match: crm_id
      fields:
        crm_id: "{{ item.id | string }}"
        name: "{{ item.name }}"
        email: "{{ item.email | default('') | lower }}"
        stage: "{{ item.stage }}"
        changed_at: "{{ item.updated_at | time }}"

  # Last of all, so that a run that fails is made up for by the next. The margin allows for a
  # CRM whose clock is behind; saving a contact twice does no harm.
  - store.set: {key: contacts synced until, value: "{{ run.started | shift('-5m') }}"}

output: {contacts: "{{ saved | length }}"}

paths:
  /api/v1/sites/{site}/alerts:
    parameters: [{$ref: "#/components/parameters/site"}]
    get:
      summary: Lists a site's alerts, and how their deliveries have gone
      x-needs: admin
      responses:
        "200":
          description: The alerts, oldest first, without their secrets and their webhooks' paths.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Adds an alert for spikes, or for new articles that match a search
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [webhook]
              properties:
                webhook: {type: string}
                spike: {type: string, enum: [page, author, section], description: Give either this or search.}
                key: {type: string, description: "Only this page, author or section."}
                factor: {type: number, default: 3, description: How many times its normal is a spike.}
                min_views: {type: integer, default: 100, description: The fewest views in 15 minutes that are a spike.}
                search: {type: string, description: "Words of the title, authors, section and tags."}
      responses:
        "201":
          description: The alert, with the secret that signs its messages.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Alert"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/alerts/{id}:
    parameters: [{$ref: "#/components/parameters/site"}, {$ref: "#/components/parameters/id"}]
    delete:
      summary: Removes an alert, and the messages that it has not delivered
      x-needs: admin
      responses:
        "204": {description: Removed.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/alerts/{id}/test:
    parameters: [{$ref: "#/components/parameters/site"}, {$ref: "#/components/parameters/id"}]
    post:
      summary: Sends a test message to an alert's webhook
      x-needs: admin
      responses:
        "204": {description: The webhook took it.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Alert:
      type: object
      additionalProperties: false
      required: [id, webhook, created, waiting]
      properties:
        id: {type: string}
        webhook: {type: string}
        spike: {type: string, enum: [page, author, section]}
        key: {type: string}
        factor: {type: number}
        min_views: {type: integer}
        search: {type: string}
        created: {$ref: "#/components/schemas/Time"}
        secret: {type: string, description: It is shown only once.}
        last_sent: {$ref: "#/components/schemas/Time"}
        last_error: {type: string, description: "Why the latest attempt failed, if it did."}
        waiting: {type: integer, description: Messages that are not delivered yet.}

paths:
  /api/v1/schemas/event-v1.json:
    get:
      summary: The JSON Schema of a message of the public topic
      x-needs: any
      responses:
        "200":
          description: The schema.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/dead-letters:
    get:
      summary: Lists the refused messages of the public topic
      description: Without Kafka, the answer is 404.
      x-needs: admin
      parameters:
        - {name: limit, in: query, description: A page also ends after about a megabyte., schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: Those that were neither replayed nor discarded, oldest first.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [waiting, rows]
                properties:
                  waiting: {$ref: "#/components/schemas/Count"}
                  rows: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
                  next: {type: string, description: Absent on the last page.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      summary: Discards every waiting dead letter
      x-needs: admin
      responses:
        "200": {$ref: "#/components/responses/Settled"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/dead-letters/replay:
    post:
      summary: Sends every waiting dead letter back to the public topic
      description: One that is refused again waits anew. Replaying one twice counts it once.
      x-needs: admin
      responses:
        "200": {$ref: "#/components/responses/Settled"}
        default: {$ref: "#/components/responses/Problem"}
components:
  responses:
    Settled:
      description: How many there were.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [letters]
            properties:
              letters: {$ref: "#/components/schemas/Count"}
  schemas:
    DeadLetter:
      type: object
      additionalProperties: false
      required: [received, source, reason, value]
      properties:
        received: {$ref: "#/components/schemas/Time"}
        source: {type: string, description: Its partition/offset in the public topic.}
        reason: {type: string}
        value: {type: string, description: The message as it was sent.}
        truncated: {type: boolean, description: "It was too large to keep whole, and is not replayed."}

paths:
  /api/v1/sites/{site}/events:
    parameters: [{$ref: "#/components/parameters/site"}]
    post:
      summary: Takes events
      description: >-
        JSON Lines, one object or an array, of up to 32 MiB both as sent and once decompressed
        (`Content-Encoding: gzip`). Bad events do not sink good ones; if all are bad, the answer is a 400
        whose problem document also has the members of a receipt. So it is after 100,000 bad ones, where reading stops.
      x-needs: write
      requestBody:
        required: true
        content:
          application/x-ndjson: {schema: {type: string}}
          application/json:
            schema:
              oneOf:
                - {$ref: "#/components/schemas/Event"}
                - {type: array, items: {$ref: "#/components/schemas/Event"}}
      responses:
        "202":
          description: The accepted events are durable.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Receipt"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/pages:
    parameters: [{$ref: "#/components/parameters/site"}]
    put:
      summary: Sets a page's metadata, for all of history
      x-needs: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [url, metas]
              properties:
                url: {type: string}
                metas: {$ref: "#/components/schemas/Metas"}
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/sync:
    parameters: [{$ref: "#/components/parameters/site"}]
    post:
      summary: Returns once every report reflects all that was acknowledged before
      x-needs: any
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Event:
      type: object
      required: [url]
      properties:
        id: {type: string, description: Makes a retry count once.}
        ts:
          description: RFC 3339, or epoch seconds or milliseconds. The default is now.
          oneOf: [{type: string}, {type: number}]
        action: {type: string, default: pageview, description: "Reports count `pageview`, `heartbeat` and `conversion`."}
        url: {type: string}
        referrer: {type: string}
        visitor: {type: string, description: Stored only as a keyed hash.}
        returning: {type: boolean}
        device: {type: string, enum: [desktop, mobile, tablet, other]}
        country: {type: string, description: A two-letter code.}
        segment: {type: string}
        user_agent: {type: string}
        ip: {type: string, description: "With `user_agent`, stands in for a missing `visitor`. Never stored."}
        engaged_secs: {type: integer, minimum: 0, description: An increment.}
        event_key: {type: string, description: As an export writes it.}
        visitor_hash: {type: string, description: As an export writes it.}
        metas_from: {type: string, enum: [tracker, crawler], description: "As an export writes it: gives `metas` that lower trust."}
        metas: {$ref: "#/components/schemas/Metas"}
    Metas:
      type: object
      additionalProperties: false
      properties:
        title: {type: string}
        authors: {$ref: "#/components/schemas/Texts"}
        section: {type: string}
        tags: {$ref: "#/components/schemas/Texts"}
        pub_date: {$ref: "#/components/schemas/Time"}
        page_type: {type: string, enum: [post, index]}
        word_count: {type: integer, minimum: 0}
        aliases: {$ref: "#/components/schemas/Texts"}
    Receipt:
      type: object
      additionalProperties: false
      required: [accepted, skipped, rejected]
      properties:
        accepted: {$ref: "#/components/schemas/Count"}
        skipped: {$ref: "#/components/schemas/Count"}
        rejected:
          type: array
          maxItems: 1000
          items:
            type: object
            additionalProperties: false
            required: [line, reason]
            properties:
              line: {type: integer, description: "From 1; in an array, the element's position."}
              reason: {type: string}
        more_rejected: {type: integer, description: Bad events beyond those listed.}

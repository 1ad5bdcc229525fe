paths:
  /api/v1/customers/{customer}/retention:
    parameters: [{$ref: "#/components/parameters/customer"}]
    put:
      summary: Limits how long a customer's events are kept
      description: Older events are deleted from the archive and the reports, and refused from then on.
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Retention"}}
      responses:
        "200":
          description: The retention that now holds.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Retention"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/erasures:
    parameters: [{$ref: "#/components/parameters/site"}]
    post:
      summary: Erases visitors from a site
      description: Answers once they are gone from reports and exports. Repeating it is harmless.
      x-needs: admin
      requestBody: {$ref: "#/components/requestBodies/Visitors"}
      responses:
        "200": {$ref: "#/components/responses/Erased"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/customers/{customer}/erasures:
    parameters: [{$ref: "#/components/parameters/customer"}]
    post:
      summary: Erases visitors from all of a customer's sites
      x-needs: admin
      requestBody: {$ref: "#/components/requestBodies/Visitors"}
      responses:
        "200": {$ref: "#/components/responses/Erased"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/sites/{site}/check:
    parameters: [{$ref: "#/components/parameters/site"}]
    post:
      summary: Compares a site's indices with its archive, and repairs them
      description: Reads the whole archive. Answers once the repairs show in reports.
      x-needs: admin
      parameters:
        - {name: damaged, in: query, description: Whether to give up the events of unreadable blocks., schema: {type: string, enum: [keep, discard], default: keep}}
      responses:
        "200":
          description: What was found. Each list has its first 20 entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [site, days, changing]
                properties:
                  site: {type: string}
                  days: {type: integer, description: Local days that were looked at.}
                  changing: {type: integer, description: Those that were being rebuilt and so not compared.}
                  repaired: {$ref: "#/components/schemas/Texts"}
                  damaged: {$ref: "#/components/schemas/Texts"}
                  discarded: {$ref: "#/components/schemas/Texts"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/backup:
    get:
      summary: Streams a backup of the whole installation
      description: A failure is reported inside the stream. Use `byline backup`, which checks it.
      x-needs: admin
      responses:
        "200":
          description: The content of the file `byline.backup`.
          content:
            application/octet-stream: {schema: {type: string, format: binary}}
        default: {$ref: "#/components/responses/Problem"}
components:
  requestBodies:
    Visitors:
      required: true
      content:
        application/json:
          schema:
            type: object
            description: From 1 to 1,000 visitors in all.
            additionalProperties: false
            properties:
              visitors: {type: array, items: {type: string}, description: Ids as events carry them.}
              visitor_hashes: {type: array, items: {type: string}, description: Hashes as exports carry them.}
  responses:
    Erased:
      description: The visitors are gone.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [sites]
            properties:
              sites: {$ref: "#/components/schemas/Texts"}
  schemas:
    Retention:
      type: object
      additionalProperties: false
      required: [days]
      properties:
        days: {type: integer, minimum: 0, maximum: 36500, description: Whole UTC days before today. 0 is for ever.}

paths:
  /api/v1/keys:
    get:
      summary: Lists keys, without their secrets
      x-needs: admin
      parameters:
        - {name: site, in: query, description: Only the keys that work for this site., schema: {type: string}}
        - {name: customer, in: query, description: Only this customer's keys., schema: {type: string}}
      responses:
        "200":
          description: The keys, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: {$ref: "#/components/schemas/Key"}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      summary: Makes a key for a site, or for all of a customer's
      x-needs: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [scope]
              properties:
                scope: {type: string, enum: [read, write]}
                site: {type: string}
                customer: {type: string}
      responses:
        "201":
          description: The key, with its secret.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Key"}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/keys/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    delete:
      summary: Revokes a key
      x-needs: admin
      responses:
        "204": {description: Revoked. Other nodes follow within a second.}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Key:
      type: object
      additionalProperties: false
      required: [id, scope, customer, created]
      properties:
        id: {type: string}
        scope: {type: string, enum: [read, write]}
        site: {type: string, description: Absent if the key is for all of the customer's sites.}
        customer: {type: string}
        created: {$ref: "#/components/schemas/Time"}
        key: {type: string, description: The secret. It is shown only once.}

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
components:
  schemas:
    Retention:
      type: object
      additionalProperties: false
      required: [days]
      properties:
        days: {type: integer, minimum: 0, maximum: 36500, description: Whole UTC days before today. 0 is for ever.}

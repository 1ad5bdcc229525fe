openapi: 3.0.3
info:
  title: Byline
  version: "1"
  description: Content analytics for publishers. Every error is an RFC 9457 problem document.
security:
  - bearer: []
paths:
  /healthz:
    get:
      summary: Says that the process is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      summary: Says whether the server can ingest and answer
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      summary: Prometheus metrics
      x-needs: admin
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.json:
    get:
      summary: This document
      description: An operation's `x-needs` is `read`, `write`, `any` (either key) or `admin`. The admin token may do everything.
      x-needs: any
      responses:
        "200":
          description: The document.
          content:
            application/json: {schema: {type: object}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "A read or write key, or the admin token."}
  parameters:
    site: {name: site, in: path, required: true, description: The site's domain., schema: {type: string}}
    customer: {name: customer, in: path, required: true, description: The customer's name., schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
  responses:
    OK:
      description: Done.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
    Problem:
      description: The request failed. 429 and 503 carry `Retry-After`.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Time: {type: string, format: date-time}
    Count: {type: integer, format: int64, minimum: 0}
    Texts: {type: array, items: {type: string}}
    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: What is wrong and what to do about it.}

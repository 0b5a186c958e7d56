openapi: 3.0.3
info:
  title: Farmsite
  version: '1'
paths:
  /api/v1/allotments/:
    get:
      operationId: allotments_list
      description: The memory that a user's reservations may hold, where it differs
        from the default.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: user
        schema:
          type: string
      tags:
      - allotments
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAllotmentList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: allotments_create
      description: The memory that a user's reservations may hold, where it differs
        from the default.
      tags:
      - allotments
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewAllotment'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Allotment'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/allotments/{id}/:
    get:
      operationId: allotments_retrieve
      description: The memory that a user's reservations may hold, where it differs
        from the default.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - allotments
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Allotment'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: allotments_partial_update
      description: The memory that a user's reservations may hold, where it differs
        from the default.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - allotments
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedAllotmentSize'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Allotment'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: allotments_destroy
      description: Return the user to the default allotment.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - allotments
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/attention/:
    get:
      operationId: attention_list
      description: What needs a wrangler, the most urgent first.
      parameters:
      - in: query
        name: acknowledged
        schema:
          type: boolean
          nullable: true
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: kind
        schema:
          type: array
          items:
            enum:
            - service
            - hook
            - lost
            - burst
            - failing
            - dying
            - failures
            - memory
            - late
            - never
            - orphaned
            - stuck
            - trouble
            - approval
            - budget
            - limit
            - events
            - quarantined
            type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: severity
        schema:
          type: array
          items:
            enum:
            - urgent
            - warning
            - notice
            type: string
      tags:
      - attention
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEntryList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/attention/{key}/:
    get:
      operationId: attention_retrieve
      description: What needs a wrangler, the most urgent first.
      parameters:
      - in: path
        name: key
        schema:
          type: string
        required: true
      tags:
      - attention
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Entry'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/attention/{key}/acknowledge/:
    post:
      operationId: attention_acknowledge_create
      description: Take it off the first page until it gets worse.
      parameters:
      - in: path
        name: key
        schema:
          type: string
        required: true
      tags:
      - attention
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Acknowledge'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fixed'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/attention/{key}/fix/:
    post:
      operationId: attention_fix_create
      description: Apply one of its `fixes`.
      parameters:
      - in: path
        name: key
        schema:
          type: string
        required: true
      tags:
      - attention
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ChosenFix'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fixed'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/attention/{key}/reopen/:
    post:
      operationId: attention_reopen_create
      description: Put an acknowledged entry back.
      parameters:
      - in: path
        name: key
        schema:
          type: string
        required: true
      tags:
      - attention
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fixed'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/audit/:
    get:
      operationId: audit_list
      description: Who did what to what, when, why and from where.
      parameters:
      - in: query
        name: action
        schema:
          type: string
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: before
        schema:
          type: string
          format: date-time
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: target_id
        schema:
          type: integer
          format: int64
      - in: query
        name: target_type
        schema:
          type: string
      - in: query
        name: user
        schema:
          type: string
      tags:
      - audit
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAuditEntryList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/audit/{id}/:
    get:
      operationId: audit_retrieve
      description: Who did what to what, when, why and from where.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - audit
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AuditEntry'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/batches/:
    post:
      operationId: batches_create
      description: 'Submit a job file many times with other values: all of the jobs,
        or none.'
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      tags:
      - batches
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Wedge'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Wedge'
          '*/*':
            schema:
              $ref: '#/components/schemas/Wedge'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Batch'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchPreview'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/burst-agents/:
    get:
      operationId: burst_agents_list
      description: The agents that the farm has asked for, newest first.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: shape
        schema:
          type: string
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - ended
            - joined
            - queued
            - starting
            - stopping
            - submitting
        explode: true
        style: form
      tags:
      - burst-agents
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedBurstAgentList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/burst-agents/{id}/:
    get:
      operationId: burst_agents_retrieve
      description: The agents that the farm has asked for, newest first.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - burst-agents
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BurstAgent'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/commands/:
    get:
      operationId: commands_list
      description: Changes accepted and applied in the background, newest first.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: layer
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - done
            - failed
            - queued
            - running
        explode: true
        style: form
      - in: query
        name: user
        schema:
          type: string
      tags:
      - commands
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedCommandList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/commands/{id}/:
    get:
      operationId: commands_retrieve
      description: Changes accepted and applied in the background, newest first.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - commands
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Command'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/deliveries/:
    get:
      operationId: deliveries_list
      description: 'For admins: one event for one webhook or e-mail address, newest
        first.'
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: event
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: recipient
        schema:
          type: string
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - failed
            - pending
            - sent
        explode: true
        style: form
      - in: query
        name: webhook
        schema:
          type: integer
          format: int64
      tags:
      - deliveries
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDeliveryList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/deliveries/{id}/:
    get:
      operationId: deliveries_retrieve
      description: 'For admins: one event for one webhook or e-mail address, newest
        first.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - deliveries
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/deliveries/{id}/send-again/:
    post:
      operationId: deliveries_send_again_create
      description: At once, with the same delivery id and all its retries.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - deliveries
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/depends/:
    get:
      operationId: depends_list
      description: Every dependency. They are added at the `depends/` of a job, layer
        or frame.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: layer
        schema:
          type: integer
          format: int64
      - in: query
        name: met
        schema:
          type: boolean
      - in: query
        name: on_job
        schema:
          type: integer
          format: int64
      - in: query
        name: on_layer
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: type
        schema:
          type: array
          items:
            type: string
            enum:
            - any_frame
            - frame_by_frame
            - previous_frame
            - whole
        explode: true
        style: form
      tags:
      - depends
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/depends/{id}/:
    get:
      operationId: depends_retrieve
      description: Every dependency. They are added at the `depends/` of a job, layer
        or frame.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - depends
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dependency'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: depends_destroy
      description: Drop a dependency, which releases whatever waited for it alone.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - depends
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/enrolment-tokens/:
    post:
      operationId: enrolment_tokens_create
      description: 'For admins: an enrolment token, and lines that install the agent
        and start it.'
      tags:
      - enrolment-tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewInvitation'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Invitation'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/events/:
    get:
      operationId: events_list
      description: What the farm itself noticed.
      parameters:
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: before
        schema:
          type: string
          format: date-time
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: host
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: kind
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: session
        schema:
          type: integer
          format: int64
      tags:
      - events
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/events/{id}/:
    get:
      operationId: events_retrieve
      description: What the farm itself noticed.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - events
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Event'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/forecast/:
    post:
      operationId: forecast_create
      description: When each active job would finish with these changes, and without.
        It changes nothing.
      tags:
      - forecast
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Changes'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forecast'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/forecast/apply/:
    post:
      operationId: forecast_apply_create
      description: Make the changes, all or none, each as its own edit would. Hosts
        cannot be added.
      tags:
      - forecast
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Apply'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Applied'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/:
    get:
      operationId: frames_list
      description: Frames, in dispatch order.
      parameters:
      - in: query
        name: changed_after
        schema:
          type: string
          format: date-time
      - in: query
        name: changed_before
        schema:
          type: string
          format: date-time
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: host
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: layer
        schema:
          type: integer
          format: int64
      - in: query
        name: max_peak_memory
        schema:
          type: string
      - in: query
        name: max_run_time
        schema:
          type: string
      - in: query
        name: min_peak_memory
        schema:
          type: string
      - in: query
        name: min_run_time
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: range
        schema:
          type: string
        description: Needs `job` or `layer`.
      - in: query
        name: stale
        schema:
          type: boolean
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - dead
            - depend
            - eaten
            - running
            - succeeded
            - waiting
        explode: true
        style: form
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedFrameList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/:
    get:
      operationId: frames_retrieve
      description: Frames, in dispatch order.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Frame'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/attempts/:
    get:
      operationId: frames_attempts_list
      description: Oldest first.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedGrantList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/dependants/:
    get:
      operationId: frames_dependants_list
      description: What waits for this, or for a part of it.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/depends/:
    get:
      operationId: frames_depends_list
      description: What this, or a part of it, waits for.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: frames_depends_create
      description: Make this wait. `layer` is a name in the same job, unless `job`
        is given.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - frames
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Depends'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dependency'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/log/:
    get:
      operationId: frames_log_retrieve
      description: The bytes that an attempt wrote. Empty until the frame has started.
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          maximum: 2147483648
          minimum: 1
          format: int64
        description: From 1; the last by default.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 1
          format: int64
        description: The most bytes wanted.
      - in: query
        name: offset
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          default: 0
        description: The first byte wanted.
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          headers:
            X-Log-Offset:
              schema:
                type: integer
              description: The `offset` to ask for next.
            X-Log-Complete:
              schema:
                type: boolean
              description: The attempt has ended, and its log has no more bytes.
            X-Log-Attempt:
              schema:
                type: integer
              description: Which attempt wrote it; 0 if the frame has not started.
          content:
            text/plain:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/retry-elsewhere/:
    post:
      operationId: frames_retry_elsewhere_create
      description: Stop it, and keep its layer off the host that it was running on.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - frames
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AvoidedHost'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/frames/{id}/thumbnail/:
    get:
      operationId: frames_thumbnail_retrieve
      description: A small JPEG of a picture that the latest attempt wrote.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: output
        schema:
          type: integer
          maximum: 999
          minimum: 0
        description: Which of the attempt's files, from 0; the first picture by default.
      tags:
      - frames
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            image/jpeg:
              schema:
                type: string
                format: binary
          description: ''
        '304':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/grants/:
    get:
      operationId: grants_list
      description: Room on a host, held now or in the past. Every attempt at a frame
        is one.
      parameters:
      - in: query
        name: cause
        schema:
          type: array
          items:
            type: string
            enum:
            - failed
            - host_lost
            - killed
            - launch_failed
            - missing_output
            - no_space
            - out_of_memory
            - owner_returned
            - preempted
            - recalled
            - succeeded
            - timeout
            - vanished
        description: |+
          While removing: why it must stop.

        explode: true
        style: form
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: host
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: session
        schema:
          type: integer
          format: int64
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - adding
            - ended
            - existing
            - removing
        explode: true
        style: form
      tags:
      - grants
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedGrantList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/grants/{id}/:
    get:
      operationId: grants_retrieve
      description: Room on a host, held now or in the past. Every attempt at a frame
        is one.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - grants
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Grant'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/grants/{id}/launch/:
    post:
      operationId: grants_launch_create
      description: Start a command in a grant that a driver holds. The grant ends
        when it does.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - grants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Launch'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Grant'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/grants/{id}/log/:
    get:
      operationId: grants_log_retrieve
      description: The bytes that the process wrote.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 1
          format: int64
        description: The most bytes wanted.
      - in: query
        name: offset
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          default: 0
        description: The first byte wanted.
      tags:
      - grants
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          headers:
            X-Log-Offset:
              schema:
                type: integer
              description: The `offset` to ask for next.
            X-Log-Complete:
              schema:
                type: boolean
              description: The attempt has ended, and its log has no more bytes.
          content:
            text/plain:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/grants/{id}/revoke/:
    post:
      operationId: grants_revoke_create
      description: Take it back, stopping its process. For wranglers.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - grants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Grant'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/handover/:
    get:
      operationId: handover_retrieve
      description: What happened since a given time, for the next shift. Each list
        has its first 500.
      parameters:
      - in: query
        name: format
        schema:
          enum:
          - json
          - text
          - csv
          type: string
          default: json
          minLength: 1
      - in: query
        name: since
        schema:
          type: string
          default: 12h
        description: A time, or a duration before now.
      - in: query
        name: zone
        schema:
          type: string
          default: ''
        description: Of `since`, and of the text's times.
      tags:
      - handover
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Handover'
            text/plain:
              schema:
                type: string
            text/csv:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/host-shapes/:
    get:
      operationId: host_shapes_list
      description: The kinds of host that the farm asks Slurm for while work waits.
        Admins change them.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - host-shapes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedHostShapeList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: host_shapes_create
      description: The kinds of host that the farm asks Slurm for while work waits.
        Admins change them.
      tags:
      - host-shapes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HostShapeSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostShape'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/host-shapes/{id}/:
    get:
      operationId: host_shapes_retrieve
      description: The kinds of host that the farm asks Slurm for while work waits.
        Admins change them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - host-shapes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostShape'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: host_shapes_partial_update
      description: The kinds of host that the farm asks Slurm for while work waits.
        Admins change them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - host-shapes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedHostShapeSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostShape'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: host_shapes_destroy
      description: Refused while any of its agents is queued or running.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - host-shapes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/host-shapes/{id}/retry/:
    post:
      operationId: host_shapes_retry_create
      description: 'For wranglers: end its back-off now.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - host-shapes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostShape'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/:
    get:
      operationId: hosts_list
      description: The machines that agents have registered.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: draining
        schema:
          type: boolean
      - in: query
        name: in_working_hours
        schema:
          type: boolean
      - in: query
        name: locked
        schema:
          type: boolean
      - in: query
        name: name
        schema:
          type: string
      - in: query
        name: owner
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: rack
        schema:
          type: string
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - down
            - left
            - up
        explode: true
        style: form
      - in: query
        name: status
        schema:
          type: array
          items:
            type: string
            enum:
            - down
            - draining
            - in_use
            - in_working_hours
            - left
            - locked
            - quarantined
            - silent
            - trouble
            - up
        explode: true
        style: form
      - in: query
        name: tag
        schema:
          type: string
        description: In any case. Repeat it for hosts that have them all.
      tags:
      - hosts
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedHostList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/:
    get:
      operationId: hosts_retrieve
      description: The machines that agents have registered.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: hosts_partial_update
      description: The machines that agents have registered.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedHostSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: hosts_destroy
      description: 'For admins: delete a host that is down and holds nothing. Its
        attempts stay readable.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - hosts
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/drain/:
    post:
      operationId: hosts_drain_create
      description: Book nothing more here, stop what is left at `by`, and lock the
        host once it is empty.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Drain'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/lock/:
    post:
      operationId: hosts_lock_create
      description: Book nothing more here. What is running finishes.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/quarantine/:
    post:
      operationId: hosts_quarantine_create
      description: 'For wranglers: keep all new work off a faulty host, until a wrangler
        releases it.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Quarantine'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/release/:
    post:
      operationId: hosts_release_create
      description: 'For wranglers: lift a quarantine, and forget the host''s failures.
        A lock stays.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/release-name/:
    post:
      operationId: hosts_release_name_create
      description: 'For admins: let the next agent that asks for this name have it,
        as after a reinstall.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/tags/:
    post:
      operationId: hosts_tags_create
      description: 'For wranglers: add and remove tags, leaving the others.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Retag'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/hosts/{id}/unlock/:
    post:
      operationId: hosts_unlock_create
      description: Undo a lock or a drain. A wrangler's lifts a quarantine, unless
        `keep_quarantine`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - hosts
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Unlock'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Host'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/job-templates/:
    get:
      operationId: job_templates_list
      description: Templates kept on the farm. `POST jobs/` takes one's name as `template`.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - job-templates
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedJobTemplateList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: job_templates_create
      description: Templates kept on the farm. `POST jobs/` takes one's name as `template`.
      tags:
      - job-templates
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobTemplateSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobTemplate'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/job-templates/{id}/:
    get:
      operationId: job_templates_retrieve
      description: Templates kept on the farm. `POST jobs/` takes one's name as `template`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - job-templates
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobTemplate'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: job_templates_partial_update
      description: Templates kept on the farm. `POST jobs/` takes one's name as `template`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - job-templates
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedJobTemplateSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobTemplate'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: job_templates_destroy
      description: Templates kept on the farm. `POST jobs/` takes one's name as `template`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - job-templates
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/:
    get:
      operationId: jobs_list
      description: Jobs, newest first.
      parameters:
      - in: query
        name: batch
        schema:
          type: string
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: ended_after
        schema:
          type: string
          format: date-time
      - in: query
        name: ended_before
        schema:
          type: string
          format: date-time
      - in: query
        name: metadata
        schema:
          type: array
          items:
            type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: paused
        schema:
          type: boolean
      - in: query
        name: pool
        schema:
          type: string
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: shot
        schema:
          type: string
      - in: query
        name: show
        schema:
          type: string
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - active
            - failed
            - killed
            - succeeded
        explode: true
        style: form
      - in: query
        name: submitted_after
        schema:
          type: string
          format: date-time
      - in: query
        name: submitted_before
        schema:
          type: string
          format: date-time
      - in: query
        name: user
        schema:
          type: string
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedJobList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_create
      description: Submit a job file. A dry run stores nothing, and shows what would
        run.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: A repeated POST with the same key returns the first job.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobFile'
          application/yaml:
            schema:
              $ref: '#/components/schemas/JobFile'
          '*/*':
            schema:
              $ref: '#/components/schemas/JobFile'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SubmittedJob'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPreview'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/:
    get:
      operationId: jobs_retrieve
      description: Jobs, newest first.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: jobs_partial_update
      description: Jobs, newest first.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedJobSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: jobs_destroy
      description: Delete an ended job, with its attempts and logs. A 409 names what
        still needs it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
          default: ''
          maxLength: 2000
        description: Kept in the audit trail.
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/boost/:
    get:
      operationId: jobs_boost_retrieve
      description: What a boost would do, and what preempting for it would cost. It
        changes nothing.
      parameters:
      - in: query
        name: duration
        schema:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 3600.0
        description: Of the boost to forecast.
      - in: query
        name: forecast
        schema:
          type: boolean
          default: true
        description: False leaves the forecasts null, and answers sooner.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RushPreview'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_boost_create
      description: Move it to the top of its pool for a while. Setting its priority
        ends the boost.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Boost'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/dependants/:
    get:
      operationId: jobs_dependants_list
      description: What waits for this, or for a part of it.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/depends/:
    get:
      operationId: jobs_depends_list
      description: What this, or a part of it, waits for.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_depends_create
      description: Make this wait. `layer` is a name in the same job, unless `job`
        is given.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Depends'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dependency'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/drop-depends/:
    post:
      operationId: jobs_drop_depends_create
      description: Drop dependencies within the job, or beyond it.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DropDepends'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/eat-frames/:
    post:
      operationId: jobs_eat_frames_create
      description: Give up on frames; by default the dead ones.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/end-boost/:
    post:
      operationId: jobs_end_boost_create
      description: Give it back the priority that it had before its boost.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/estimate/:
    get:
      operationId: jobs_estimate_retrieve
      description: When it will finish, with a range, or why that cannot be told.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Estimate'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/file/:
    get:
      operationId: jobs_file_retrieve
      description: The job as it stands, as a job file. Only its owner and wranglers
        get its `env`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobFile'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/files/:
    get:
      operationId: jobs_files_retrieve
      description: Its inputs and then its outputs, by path. Inputs are for its owner
        and wranglers.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          default: ''
          minLength: 1
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
      - in: query
        name: role
        schema:
          enum:
          - input
          - output
          type: string
          minLength: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobFilePage'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/files/archive/:
    get:
      operationId: jobs_files_archive_retrieve
      description: All its outputs, or all its inputs, as one zip.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: role
        schema:
          enum:
          - input
          - output
          type: string
          default: output
          minLength: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/files/download/:
    get:
      operationId: jobs_files_download_retrieve
      description: One file, or a `Range` of it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: path
        schema:
          type: string
          minLength: 1
        required: true
      - in: query
        name: role
        schema:
          enum:
          - input
          - output
          type: string
          default: output
          minLength: 1
      - in: query
        name: sha256
        schema:
          type: string
          minLength: 1
        description: Refuse any other version of it.
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: ''
        '206':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: ''
        '416':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/kill/:
    post:
      operationId: jobs_kill_create
      description: Stop the job and all its frames. Only a retry reopens it.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Command'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/kill-frames/:
    post:
      operationId: jobs_kill_frames_create
      description: Stop running frames, and let them wait again.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/layers/:
    get:
      operationId: jobs_layers_list
      description: Jobs, newest first.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLayerDetailList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_layers_create
      description: Append a layer, written as in a job file.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Layer'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LayerDetail'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/lift-holds/:
    post:
      operationId: jobs_lift_holds_create
      description: Let its owner change again what wranglers set on it and its layers.
        The values stay.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/mark-done-frames/:
    post:
      operationId: jobs_mark_done_frames_create
      description: Make frames succeeded; by default all of them.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/notes/:
    get:
      operationId: jobs_notes_list
      description: What people have noted about it, newest first.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedNoteList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_notes_create
      description: Jobs, newest first.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewNote'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Note'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/pause/:
    post:
      operationId: jobs_pause_create
      description: Start no more frames. Those running finish.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/pin/:
    post:
      operationId: jobs_pin_create
      description: Mark it as one that must finish. Scheduling is not affected.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/render-partitions/:
    get:
      operationId: jobs_render_partitions_list
      description: The parts of hosts that are lent to this, or to a part of it.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPartitionList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: jobs_render_partitions_create
      description: Lend part of a host, even one that is locked or in working hours.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PartitionRequest'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Partition'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/render-partitions/{partition_id}/:
    get:
      operationId: jobs_render_partitions_retrieve
      description: Jobs, newest first.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: path
        name: partition_id
        schema:
          type: integer
        required: true
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Partition'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: jobs_render_partitions_destroy
      description: Take the room back. Its frames stop, and wait again at no cost
        in retries.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: path
        name: partition_id
        schema:
          type: integer
        required: true
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/resubmit/:
    post:
      operationId: jobs_resubmit_create
      description: Submit it again, for the same owner. Answers 201 with the new one.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Resubmit'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/resume/:
    post:
      operationId: jobs_resume_create
      description: Let a paused job start frames again.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/retry-frames/:
    post:
      operationId: jobs_retry_frames_create
      description: Run frames again; by default the dead ones.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Retry'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/unblock-frames/:
    post:
      operationId: jobs_unblock_frames_create
      description: Let these frames start without what they wait for. Every other
        frame still waits.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Unblock'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/unpin/:
    post:
      operationId: jobs_unpin_create
      description: Take the must-finish mark off it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/jobs/{id}/why/:
    get:
      operationId: jobs_why_retrieve
      description: Why its frames are waiting.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - jobs
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Why'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/:
    get:
      operationId: layers_list
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: job_name
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLayerDetailList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/:
    get:
      operationId: layers_retrieve
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LayerDetail'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: layers_partial_update
      description: |-
        Change settings. Timeouts and added limits also reach frames that are running.

        With `preview`, nothing changes, and the answer is what `frames` and `chunk` would do:
        `added`, `dropped`, `dropped_succeeded`, `stopped`, `redone`, `recut`, `remade` and `stale`
        in frames, `effects` in sentences, and a `confirmation`.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedLayerSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LayerDetail'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/approve/:
    post:
      operationId: layers_approve_create
      description: Let a layer with `approval` start.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Approval'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LayerDetail'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/dependants/:
    get:
      operationId: layers_dependants_list
      description: What waits for this, or for a part of it.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/depends/:
    get:
      operationId: layers_depends_list
      description: What this, or a part of it, waits for.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDependencyList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: layers_depends_create
      description: Make this wait. `layer` is a name in the same job, unless `job`
        is given.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Depends'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dependency'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/drop-depends/:
    post:
      operationId: layers_drop_depends_create
      description: Drop dependencies within the job, or beyond it.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DropDepends'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/eat-frames/:
    post:
      operationId: layers_eat_frames_create
      description: Give up on frames; by default the dead ones.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/kill-frames/:
    post:
      operationId: layers_kill_frames_create
      description: Stop running frames, and let them wait again.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/limits/:
    get:
      operationId: layers_limits_list
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLimitList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: layers_limits_create
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LimitName'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Limit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: layers_limits_destroy
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: name
        schema:
          type: string
          maxLength: 255
          minLength: 1
        required: true
      - in: query
        name: reason
        schema:
          type: string
          default: ''
          maxLength: 2000
        description: Kept in the audit trail.
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/mark-done-frames/:
    post:
      operationId: layers_mark_done_frames_create
      description: Make frames succeeded; by default all of them.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Selection'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/outputs/:
    get:
      operationId: layers_outputs_list
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedOutputList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: layers_outputs_create
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OutputPath'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Output'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: layers_outputs_destroy
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: path
        schema:
          type: string
          maxLength: 4096
          minLength: 1
        required: true
      - in: query
        name: reason
        schema:
          type: string
          default: ''
          maxLength: 2000
        description: Kept in the audit trail.
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/pictures/:
    get:
      operationId: layers_pictures_list
      description: Each declared file, marked if it is missing or looks wrong.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          maximum: 2147483648
          minimum: 0
          format: int64
          default: 0
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: marked
        schema:
          type: boolean
          default: false
        description: Only those with a mark.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPictureList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/raise-memory/:
    post:
      operationId: layers_raise_memory_create
      description: Set its memory, and retry the frames that died for lack of it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RaiseMemory'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RaisedMemory'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/render-partitions/:
    get:
      operationId: layers_render_partitions_list
      description: The parts of hosts that are lent to this, or to a part of it.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPartitionList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: layers_render_partitions_create
      description: Lend part of a host, even one that is locked or in working hours.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PartitionRequest'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Partition'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/render-partitions/{partition_id}/:
    get:
      operationId: layers_render_partitions_retrieve
      description: The steps of jobs, in the order they were submitted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: path
        name: partition_id
        schema:
          type: integer
        required: true
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Partition'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: layers_render_partitions_destroy
      description: Take the room back. Its frames stop, and wait again at no cost
        in retries.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: path
        name: partition_id
        schema:
          type: integer
        required: true
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/reorder-frames/:
    post:
      operationId: layers_reorder_frames_create
      description: Move a range first or last, or reverse it.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reorder'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/retry-frames/:
    post:
      operationId: layers_retry_frames_create
      description: Run frames again; by default the dead ones.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Retry'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/stagger-frames/:
    post:
      operationId: layers_stagger_frames_create
      description: Dispatch every nth frame of a range first.
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: For a day, the same request with the same key returns what the
          first one made.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Check it, and change nothing.
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Stagger'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QueuedCommand'
          description: ''
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Count'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/layers/{id}/why/:
    get:
      operationId: layers_why_retrieve
      description: Why its frames are waiting.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - layers
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Why'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/limits/:
    get:
      operationId: limits_list
      description: 'Caps on running frames, or on the hosts that run them: usually
        licences.'
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - limits
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLimitList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: limits_create
      description: 'Caps on running frames, or on the hosts that run them: usually
        licences.'
      tags:
      - limits
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LimitSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Limit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/limits/{id}/:
    get:
      operationId: limits_retrieve
      description: 'Caps on running frames, or on the hosts that run them: usually
        licences.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - limits
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Limit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: limits_partial_update
      description: 'Caps on running frames, or on the hosts that run them: usually
        licences.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - limits
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedLimitSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Limit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: limits_destroy
      description: Refused while unfinished work counts on the limit. Names the ended
        jobs that used it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - limits
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeletedLimit'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/manifests/:
    post:
      operationId: manifests_create
      description: Declare a job's inputs, and learn which of their blobs to send.
      tags:
      - manifests
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Entries'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Manifest'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/manifests/{manifest}/:
    get:
      operationId: manifests_retrieve
      description: What is still to be sent.
      parameters:
      - in: path
        name: manifest
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - manifests
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Manifest'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/manifests/{manifest}/blobs/:
    post:
      operationId: manifests_blobs_create
      description: Send small blobs, each after a line of its hash and its size. 8
        MB at most.
      parameters:
      - in: path
        name: manifest
        schema:
          type: string
          format: uuid
        required: true
      tags:
      - manifests
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/manifests/{manifest}/blobs/{sha256}/:
    put:
      operationId: manifests_blobs_update
      description: Send one blob of any size, or its rest. A 202 says how much of
        it has come.
      parameters:
      - in: path
        name: manifest
        schema:
          type: string
          format: uuid
        required: true
      - in: query
        name: offset
        schema:
          type: integer
        description: Where the body starts.
      - in: path
        name: sha256
        schema:
          type: string
          pattern: ^[0-9a-f]{64}$
        required: true
      tags:
      - manifests
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Offset'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/manifests/limits/:
    get:
      operationId: manifests_limits_retrieve
      description: The sizes that this farm takes, so that a client need not hash
        what would be refused.
      tags:
      - manifests
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SizeLimits'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/me/:
    get:
      operationId: me_retrieve
      description: The user whom the token or cookie belongs to.
      tags:
      - me
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/me/password/:
    post:
      operationId: me_password_create
      description: Change your password. Your sign-in links and other browsers' sign-ins
        end.
      tags:
      - me
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PasswordChange'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PasswordSet'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/notes/:
    get:
      operationId: notes_list
      description: The notes of every job, newest first. One is added under its job.
      parameters:
      - in: query
        name: after
        schema:
          type: string
          format: date-time
      - in: query
        name: before
        schema:
          type: string
          format: date-time
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: user
        schema:
          type: string
      tags:
      - notes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedNoteList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/notes/{id}/:
    get:
      operationId: notes_retrieve
      description: The notes of every job, newest first. One is added under its job.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - notes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Note'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: notes_partial_update
      description: For its author.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - notes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedNewNote'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Note'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: notes_destroy
      description: For its author or a wrangler.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - notes
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/password/forgotten/:
    post:
      operationId: password_forgotten_create
      description: Mail a link that sets a new password, if there is such a user.
        Needs no token.
      tags:
      - password
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ForgottenPassword'
        required: true
      responses:
        '202':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/password/reset/:
    post:
      operationId: password_reset_create
      description: Set a password with a one-time link. Needs no token.
      tags:
      - password
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PasswordReset'
        required: true
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PasswordSet'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/path-mappings/:
    get:
      operationId: path_mappings_list
      description: Shared folders, as each platform names them.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - path-mappings
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPathMappingList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: path_mappings_create
      description: Shared folders, as each platform names them.
      tags:
      - path-mappings
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PathMappingSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PathMapping'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/path-mappings/{id}/:
    get:
      operationId: path_mappings_retrieve
      description: Shared folders, as each platform names them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - path-mappings
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PathMapping'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: path_mappings_partial_update
      description: Shared folders, as each platform names them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - path-mappings
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedPathMappingSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PathMapping'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: path_mappings_destroy
      description: Shared folders, as each platform names them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - path-mappings
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/pools/:
    get:
      operationId: pools_list
      description: The groups between which the farm's cores are shared.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - pools
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPoolList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: pools_create
      description: The groups between which the farm's cores are shared.
      tags:
      - pools
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PoolSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pool'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/pools/{id}/:
    get:
      operationId: pools_retrieve
      description: The groups between which the farm's cores are shared.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - pools
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pool'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: pools_partial_update
      description: The groups between which the farm's cores are shared.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - pools
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedPoolSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pool'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: pools_destroy
      description: Refused for `default`, and while the pool holds a job, or anything
        that runs.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - pools
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/presets/:
    get:
      operationId: presets_list
      description: Named layer settings. A layer starts from the one that its `preset`
        names.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: show
        schema:
          type: string
        description: Only the overrides of this show.
      tags:
      - presets
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPresetList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: presets_create
      description: Named layer settings. A layer starts from the one that its `preset`
        names.
      tags:
      - presets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PresetSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preset'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/presets/{id}/:
    get:
      operationId: presets_retrieve
      description: Named layer settings. A layer starts from the one that its `preset`
        names.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - presets
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preset'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: presets_partial_update
      description: Named layer settings. A layer starts from the one that its `preset`
        names.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - presets
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedPresetSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preset'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: presets_destroy
      description: Named layer settings. A layer starts from the one that its `preset`
        names.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - presets
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/reservations/:
    get:
      operationId: reservations_list
      description: Room on one host, kept for its owner and never preempted.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: host
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: pool
        schema:
          type: string
      - in: query
        name: purpose
        schema:
          type: array
          items:
            type: string
            enum:
            - drivers
            - partition
            - user
        explode: true
        style: form
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - assigned
            - completed
            - received
            - waiting
        explode: true
        style: form
      - in: query
        name: user
        schema:
          type: string
      tags:
      - reservations
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedReservationList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: reservations_create
      description: Room on one host, kept for its owner and never preempted.
      tags:
      - reservations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReservationRequest'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reservation'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/reservations/{id}/:
    get:
      operationId: reservations_retrieve
      description: Room on one host, kept for its owner and never preempted.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - reservations
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reservation'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/reservations/{id}/cancel/:
    post:
      operationId: reservations_cancel_create
      description: Whatever runs inside is stopped, at no cost in retries.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - reservations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reservation'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/reservations/{id}/slices/:
    get:
      operationId: reservations_slices_list
      description: Those taken by name.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      tags:
      - reservations
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSliceList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: reservations_slices_create
      description: A holder has one slice on the whole farm; asking again returns
        it.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - reservations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SliceRequest'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Slice'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Slice'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/reservations/{id}/slices/{holder}/:
    delete:
      operationId: reservations_slices_destroy
      description: Room on one host, kept for its owner and never preempted.
      parameters:
      - in: path
        name: holder
        schema:
          type: string
        required: true
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - reservations
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/rm-state/:
    get:
      operationId: rm_state_retrieve
      description: The grants of every job, session and reservation, and each pool's
        share.
      parameters:
      - in: query
        name: format
        schema:
          type: string
          enum:
          - json
          - txt
      tags:
      - rm-state
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: object
                properties:
                  entries:
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          enum:
                          - job
                          - session
                          - reservation
                          type: string
                        id:
                          type: integer
                        name:
                          type: string
                        user:
                          type: string
                        pool:
                          type: string
                        memory_per_process:
                          type: integer
                        existing:
                          type: array
                          items:
                            type: object
                            properties:
                              id:
                                type: integer
                              host:
                                type: string
                              cores:
                                type: number
                                format: double
                              memory:
                                type: integer
                              initialization_time:
                                type: number
                                format: double
                              purged:
                                type: boolean
                              reservation:
                                type: integer
                                nullable: true
                            required:
                            - cores
                            - host
                            - id
                            - initialization_time
                            - memory
                            - purged
                            - reservation
                        additions:
                          type: array
                          items:
                            type: object
                            properties:
                              id:
                                type: integer
                              host:
                                type: string
                              cores:
                                type: number
                                format: double
                              memory:
                                type: integer
                              initialization_time:
                                type: number
                                format: double
                              purged:
                                type: boolean
                              reservation:
                                type: integer
                                nullable: true
                            required:
                            - cores
                            - host
                            - id
                            - initialization_time
                            - memory
                            - purged
                            - reservation
                        removals:
                          type: array
                          items:
                            type: object
                            properties:
                              id:
                                type: integer
                              host:
                                type: string
                              cores:
                                type: number
                                format: double
                              memory:
                                type: integer
                              initialization_time:
                                type: number
                                format: double
                              purged:
                                type: boolean
                              reservation:
                                type: integer
                                nullable: true
                            required:
                            - cores
                            - host
                            - id
                            - initialization_time
                            - memory
                            - purged
                            - reservation
                        refused:
                          type: boolean
                        reason:
                          type: string
                        purpose:
                          type: string
                        slices:
                          type: object
                          properties:
                            total:
                              type: integer
                            in_use:
                              type: integer
                            available:
                              type: integer
                            full:
                              type: boolean
                            empty:
                              type: boolean
                          required:
                          - available
                          - empty
                          - full
                          - in_use
                          - total
                          nullable: true
                      required:
                      - additions
                      - existing
                      - id
                      - kind
                      - memory_per_process
                      - name
                      - pool
                      - purpose
                      - reason
                      - refused
                      - removals
                      - slices
                      - user
                  pools:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: integer
                        name:
                          type: string
                        share:
                          type: number
                          format: double
                        used_cores:
                          type: number
                          format: double
                        demand:
                          type: number
                          format: double
                        core_hours_lost:
                          type: number
                          format: double
                        over_budget:
                          type: boolean
                      required:
                      - core_hours_lost
                      - demand
                      - id
                      - name
                      - over_budget
                      - share
                      - used_cores
                required:
                - entries
                - pools
            text/plain:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
            text/plain:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/:
    get:
      operationId: sessions_list
      description: Accounts with the scheduler, newest first. Only a driver's can
        be changed here.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: kind
        schema:
          type: array
          items:
            type: string
            enum:
            - driver
            - job
            - reservation
        explode: true
        style: form
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: pool
        schema:
          type: string
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: status
        schema:
          type: array
          items:
            type: string
            enum:
            - failed
            - killed
            - killed_aborted
            - running
            - successful
            - timed_out
        explode: true
        style: form
      - in: query
        name: user
        schema:
          type: string
      tags:
      - sessions
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSessionList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: sessions_create
      description: Accounts with the scheduler, newest first. Only a driver's can
        be changed here.
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSession'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/:
    get:
      operationId: sessions_retrieve
      description: Accounts with the scheduler, newest first. Only a driver's can
        be changed here.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: sessions_partial_update
      description: Accounts with the scheduler, newest first. Only a driver's can
        be changed here.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedSessionSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/end/:
    post:
      operationId: sessions_end_create
      description: End the session for good, releasing everything.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/End'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/heartbeat/:
    post:
      operationId: sessions_heartbeat_create
      description: Every live grant, and the events after `cursor`, waiting up to
        `wait` for one.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Heartbeat'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/News'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/release/:
    post:
      operationId: sessions_release_create
      description: Drop requests in any state, stopping their commands. Unknown ids
        are ignored.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Release'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Session'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/requests/:
    get:
      operationId: sessions_requests_list
      description: The session's requests, in order of their ids.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: state
        schema:
          type: array
          items:
            enum:
            - pending
            - granted
            - revoked
            - finished
            - released
            type: string
        description: By default, all but `released`.
      tags:
      - sessions
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRequestList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: sessions_requests_create
      description: Ask for resources. Answers with these requests as they now stand.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewRequests'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RequestList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sessions/{id}/why/:
    get:
      operationId: sessions_why_retrieve
      description: Why its first pending request waits.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - sessions
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Why'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/sign-in-links/:
    post:
      operationId: sign_in_links_create
      description: 'For admins: a link that signs a user in, and lets them set a password.'
      tags:
      - sign-in-links
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewSignInLink'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SignInLink'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/slots/:
    get:
      operationId: slots_list
      description: Room on a host that a layer keeps, or kept, from one frame to the
        next.
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: host
        schema:
          type: string
      - in: query
        name: job
        schema:
          type: integer
          format: int64
      - in: query
        name: layer
        schema:
          type: integer
          format: int64
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: state
        schema:
          type: array
          items:
            type: string
            enum:
            - closed
            - closing
            - open
        explode: true
        style: form
      tags:
      - slots
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSlotList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/slots/{id}/:
    get:
      operationId: slots_retrieve
      description: Room on a host that a layer keeps, or kept, from one frame to the
        next.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - slots
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Slot'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/tokens/:
    get:
      operationId: tokens_list
      description: The caller's own tokens, apart from the revoked ones. An admin
        reaches anyone's.
      parameters:
      - in: query
        name: all
        schema:
          type: boolean
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: kind
        schema:
          type: array
          items:
            type: string
            enum:
            - agent
            - metrics
            - sign_in
            - user
        explode: true
        style: form
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: user
        schema:
          type: string
        description: Only admins may name another.
      tags:
      - tokens
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTokenList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: tokens_create
      description: The caller's own tokens, apart from the revoked ones. An admin
        reaches anyone's.
      tags:
      - tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewToken'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedToken'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/tokens/{id}/:
    get:
      operationId: tokens_retrieve
      description: The caller's own tokens, apart from the revoked ones. An admin
        reaches anyone's.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - tokens
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: tokens_destroy
      description: Revoke a token and those that it made, and close the sockets that
        hold them.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - tokens
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/usage/:
    get:
      operationId: usage_retrieve
      description: What was used, with what still runs. Ordered by day, then by the
        other groups.
      parameters:
      - in: query
        name: cursor
        schema:
          type: string
          default: ''
          minLength: 1
        description: Part of a page's `next` URL.
      - in: query
        name: day
        schema:
          type: array
          items:
            type: string
            format: date
          maxItems: 1000
        description: Only this day. Repeatable.
      - in: query
        name: format
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          minLength: 1
        description: CSV has no pages.
      - in: query
        name: group_by
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Any of day, show, shot, user, pool, host, with commas between.
          With none, one total. Repeatable.
      - in: query
        name: host
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Only this host. Repeatable.
      - in: query
        name: page_size
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 1000
      - in: query
        name: pool
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Only this pool. Repeatable.
      - in: query
        name: shot
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Only this shot. If empty, the work that names none. Repeatable.
      - in: query
        name: show
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Only this show. If empty, the work that names none. Repeatable.
      - in: query
        name: since
        schema:
          type: string
          default: ''
          maxLength: 200
        description: The first day, or a time, or a duration before now.
      - in: query
        name: until
        schema:
          type: string
          default: ''
          maxLength: 200
        description: The last day, which is included, or a time or a duration.
      - in: query
        name: user
        schema:
          type: array
          items:
            type: string
          maxItems: 1000
        description: Only this user. Repeatable.
      tags:
      - usage
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UsagePage'
            text/csv:
              schema:
                type: string
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/users/:
    get:
      operationId: users_list
      description: For admins. A user is never deleted, but made inactive.
      parameters:
      - in: query
        name: active
        schema:
          type: boolean
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      - in: query
        name: role
        schema:
          type: array
          items:
            type: string
            enum:
            - admin
            - artist
            - wrangler
        explode: true
        style: form
      tags:
      - users
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAccountList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: users_create
      description: For admins. A user is never deleted, but made inactive.
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewUser'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/users/{id}/:
    get:
      operationId: users_retrieve
      description: For admins. A user is never deleted, but made inactive.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - users
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: users_partial_update
      description: For admins. A user is never deleted, but made inactive.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedUserSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/users/{id}/password/:
    post:
      operationId: users_password_create
      description: Set their password. Their sign-in links and browsers' sign-ins
        end.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UsersPassword'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PasswordSet'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/users/{id}/unlock/:
    post:
      operationId: users_unlock_create
      description: Lift the block that follows too many wrong passwords.
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Account'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/webhooks/:
    get:
      operationId: webhooks_list
      description: 'For admins: the addresses that are told of events.'
      parameters:
      - name: cursor
        in: query
        description: Part of a page's `next` URL.
        schema:
          type: string
      - in: query
        name: enabled
        schema:
          type: boolean
      - in: query
        name: name
        schema:
          type: string
      - name: page_size
        in: query
        schema:
          type: integer
          minimum: 1
          maximum: 1000
          default: 100
      - in: query
        name: q
        schema:
          type: string
        description: Words that the name contains.
      tags:
      - webhooks
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedWebhookList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    post:
      operationId: webhooks_create
      description: 'For admins: the addresses that are told of events.'
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookSettings'
        required: true
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
  /api/v1/webhooks/{id}/:
    get:
      operationId: webhooks_retrieve
      description: 'For admins: the addresses that are told of events.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - webhooks
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    patch:
      operationId: webhooks_partial_update
      description: 'For admins: the addresses that are told of events.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedWebhookSettings'
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
    delete:
      operationId: webhooks_destroy
      description: 'For admins: the addresses that are told of events.'
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: integer
          format: int64
          minimum: 1
      - in: query
        name: reason
        schema:
          type: string
        description: Kept in the audit trail.
      tags:
      - webhooks
      security:
      - bearer: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Refusal'
          description: ''
components:
  schemas:
    Account:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        role:
          enum:
          - artist
          - wrangler
          - admin
          type: string
          default: artist
        active:
          type: boolean
        email:
          type: string
          maxLength: 255
        first_name:
          type: string
          maxLength: 255
        last_name:
          type: string
          maxLength: 255
        id:
          type: integer
        last_login:
          type: string
          format: date-time
          nullable: true
        date_joined:
          type: string
          format: date-time
      required:
      - active
      - date_joined
      - email
      - first_name
      - id
      - last_login
      - last_name
      - name
      - role
    Acknowledge:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        level:
          type: number
          format: double
          minimum: 0
          nullable: true
          description: As the entry gave it.
    Allotment:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: Null for no limit.
        id:
          type: integer
        user:
          type: string
      required:
      - id
      - memory
      - user
    Applied:
      type: object
      properties:
        applied:
          type: array
          items:
            type: string
          description: Each, in words.
      required:
      - applied
    Apply:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        changes:
          type: array
          items:
            type: object
            additionalProperties: {}
            example:
              job: 7
              priority: 90
          description: Each names a `job`, a `pool` or a `limit` beside its new settings,
            or has `add_hosts`, `cores` and `memory`.
          maxItems: 200
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
    Approval:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        asked_at:
          type: string
          format: date-time
          description: The layer's, as you saw it. A 409 if it has changed since.
    AuditEntry:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
        user:
          type: string
          maxLength: 255
        action:
          type: string
          maxLength: 64
        target_type:
          type: string
          maxLength: 32
        target_id:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          nullable: true
        target_name:
          type: string
        job:
          type: integer
          nullable: true
        reason:
          type: string
        address:
          type: string
          maxLength: 64
        via:
          type: string
          maxLength: 32
        details:
          type: object
          additionalProperties: {}
      required:
      - action
      - address
      - at
      - details
      - id
      - job
      - reason
      - target_id
      - target_name
      - target_type
      - user
      - via
    AvoidedHost:
      type: object
      properties:
        avoided_host:
          type: string
      required:
      - avoided_host
    Batch:
      type: object
      properties:
        batch:
          type: string
          description: The label, for `GET jobs/?batch=`.
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        warnings:
          type: array
          items:
            type: string
          description: Each names a layer that the farm, as it is, could not run.
      required:
      - batch
      - jobs
      - warnings
    BatchPreview:
      type: object
      properties:
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/JobPreview'
      required:
      - jobs
    Boost:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        duration:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: Seconds, or such as `2h`; at most 7 days.
        preempt:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          description: Attempts to stop for it, as the GET gave them.
          maxItems: 10000
      required:
      - duration
      example:
        duration: 2h
    BurstAgent:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          description: Of its job and of its host.
          maxLength: 64
        shape:
          type: string
        state:
          enum:
          - submitting
          - queued
          - starting
          - joined
          - stopping
          - ended
          type: string
        host:
          type: string
          nullable: true
        provider_id:
          type: string
          description: Slurm's job id.
          maxLength: 255
        provider_state:
          type: string
          description: What its provider last said.
        node:
          type: string
          maxLength: 255
        reason:
          type: string
          description: Why it is stopping, or has ended.
        created_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        expires_at:
          type: string
          format: date-time
          nullable: true
          description: When its time limit runs out.
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - created_at
      - ended_at
      - expires_at
      - host
      - id
      - name
      - node
      - provider_id
      - provider_state
      - reason
      - shape
      - started_at
      - state
    Changes:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        changes:
          type: array
          items:
            type: object
            additionalProperties: {}
            example:
              job: 7
              priority: 90
          description: Each names a `job`, a `pool` or a `limit` beside its new settings,
            or has `add_hosts`, `cores` and `memory`.
          maxItems: 200
    ChosenFix:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        name:
          type: string
          maxLength: 255
        counted:
          allOf:
          - $ref: '#/components/schemas/Counted'
          description: As the entry gave it. Without it, the fix takes all there is
            now.
      required:
      - name
      example:
        name: retry
    Command:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        job:
          type: integer
        layer:
          type: integer
          nullable: true
        verb:
          enum:
          - kill
          - eat-frames
          - kill-frames
          - retry-frames
          - mark-done-frames
          - reorder-frames
          - stagger-frames
          - drop-depends
          - mark-stale
          type: string
        arguments:
          type: object
          additionalProperties: {}
          description: Its selection, as it was asked for.
        reason:
          type: string
        user:
          type: string
          nullable: true
        state:
          enum:
          - queued
          - running
          - done
          - failed
          type: string
        changed:
          type: integer
          nullable: true
          description: Frames, or dependencies.
        made_stale:
          type: integer
          description: Frames, of any job, that a retry left stale.
        error:
          type: string
        created_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - arguments
      - changed
      - created_at
      - ended_at
      - error
      - id
      - job
      - layer
      - made_stale
      - reason
      - state
      - user
      - verb
    Count:
      type: object
      properties:
        count:
          type: integer
          description: What the command would change now.
        elsewhere:
          type: integer
          description: 'In a preview: the frames of other jobs that it would redo.'
        stale:
          type: integer
          description: 'In a preview: the frames that it would leave stale.'
        confirmation:
          type: string
          description: In a preview.
        warnings:
          type: array
          items:
            type: string
          description: 'Of a retry, if there are any: each names a limit that it will
            now run without.'
      required:
      - confirmation
      - count
      - elsewhere
      - stale
      - warnings
    Counted:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        targets:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          nullable: true
          maxItems: 10000
        amount:
          type: number
          format: double
          minimum: 0
          nullable: true
      required:
      - amount
      - targets
    Counts:
      type: object
      description: Frames by state. A chunk counts for as many as it holds.
      properties:
        waiting:
          type: integer
        depend:
          type: integer
        running:
          type: integer
        succeeded:
          type: integer
        dead:
          type: integer
        eaten:
          type: integer
      required:
      - dead
      - depend
      - eaten
      - running
      - succeeded
      - waiting
    DeletedLimit:
      type: object
      properties:
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/FormerUser'
          description: A retry of these runs without the limit.
        warnings:
          type: array
          items:
            type: string
      required:
      - jobs
      - warnings
    Delivery:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        kind:
          type: string
        payload:
          type: object
          additionalProperties: {}
        uuid:
          type: string
          format: uuid
          readOnly: true
          title: Delivery id
        recipient:
          oneOf:
          - type: string
            format: email
            default: ''
            maxLength: 254
          - type: string
            maxLength: 0
        state:
          enum:
          - pending
          - sent
          - failed
          type: string
        attempts:
          type: integer
          maximum: 2147483647
          minimum: 0
        due_at:
          type: string
          format: date-time
        tried_at:
          type: string
          format: date-time
          nullable: true
        error:
          type: string
        answer:
          type: string
          description: How the last one began.
        event:
          type: integer
        webhook:
          type: integer
          nullable: true
      required:
      - answer
      - attempts
      - due_at
      - error
      - event
      - id
      - kind
      - payload
      - recipient
      - state
      - tried_at
      - uuid
      - webhook
    Dependency:
      type: object
      description: The narrowest of `job`, `layer` and `frame` waits for the narrowest
        of the `on_` fields.
      properties:
        id:
          type: integer
          readOnly: true
        type:
          enum:
          - whole
          - frame_by_frame
          - previous_frame
          - any_frame
          type: string
        when:
          enum:
          - done
          - ended
          - failed
          type: string
        met:
          type: boolean
          description: 'With edges: the whole target is done.'
        job:
          type: integer
        layer:
          type: integer
          nullable: true
        layer_name:
          type: string
          nullable: true
        frame:
          type: integer
          nullable: true
        frame_number:
          type: integer
          nullable: true
        on_job:
          type: integer
        on_job_name:
          type: string
        on_layer:
          type: integer
          nullable: true
        on_layer_name:
          type: string
          nullable: true
        on_frame:
          type: integer
          nullable: true
        on_frame_number:
          type: integer
          nullable: true
      required:
      - frame
      - frame_number
      - id
      - job
      - layer
      - layer_name
      - met
      - on_frame
      - on_frame_number
      - on_job
      - on_job_name
      - on_layer
      - on_layer_name
      - type
      - when
    Depends:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        type:
          enum:
          - whole
          - frame_by_frame
          - previous_frame
          - any_frame
          type: string
          default: whole
        when:
          enum:
          - done
          - ended
          - failed
          type: string
          default: done
        for_frame:
          type: integer
          maximum: 2147483647
          minimum: -2147483647
          description: Only this frame of the layer waits.
        job:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
        layer:
          type: string
          maxLength: 255
        frame:
          type: integer
          maximum: 2147483647
          minimum: -2147483647
      example:
        layer: render
    Drain:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        by:
          oneOf:
          - type: string
          - type: number
          example: 30m
          nullable: true
          description: A time, or a duration from now. What still runs then is stopped.
            Left out, a deadline that is set stays; `null` removes it.
      example:
        by: 2h
        reason: New disks
    DriverEvent:
      type: object
      properties:
        number:
          type: integer
        kind:
          enum:
          - granted
          - revoked
          - finished
          type: string
        at:
          type: string
          format: date-time
        request:
          type: integer
        grant:
          type: integer
        host:
          type: string
        cause:
          type: string
          nullable: true
        diagnostic:
          type: string
          nullable: true
        exit_code:
          type: integer
          nullable: true
      required:
      - at
      - cause
      - diagnostic
      - exit_code
      - grant
      - host
      - kind
      - number
      - request
    DropDepends:
      type: object
      description: What every command takes.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        dry_run:
          type: boolean
          default: false
          description: Check it, and change nothing.
        preview:
          type: boolean
          default: false
          description: A dry run that also answers with a `confirmation`.
        confirmation:
          type: string
          description: 'From a preview: change only what it counted, and only once.'
        target:
          enum:
          - internal
          - external
          - any
          type: string
          default: any
      example:
        target: external
        dry_run: true
    Eaten:
      type: object
      properties:
        job:
          type: integer
        name:
          type: string
          description: The job's.
        layer:
          type: string
        frames:
          type: integer
        range:
          type: string
        at:
          type: string
          format: date-time
      required:
      - at
      - frames
      - job
      - layer
      - name
      - range
    End:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        status:
          enum:
          - successful
          - failed
          - killed
          - killed_aborted
          type: string
          default: successful
    Entries:
      type: object
      properties:
        files:
          type: array
          items:
            type: array
            items: {}
            maxItems: 4
            minItems: 4
          description: Each is `[path, sha256, size, executable]`.
      required:
      - files
    Entry:
      type: object
      properties:
        key:
          type: string
        kind:
          enum:
          - service
          - hook
          - lost
          - burst
          - failing
          - dying
          - failures
          - memory
          - late
          - never
          - orphaned
          - stuck
          - trouble
          - approval
          - budget
          - limit
          - events
          - quarantined
          type: string
        severity:
          enum:
          - urgent
          - warning
          - notice
          type: string
        summary:
          type: string
        detail:
          type: string
          description: A line of evidence, such as the error.
        since:
          type: string
          format: date-time
          nullable: true
        level:
          type: number
          format: double
          description: It rises as the entry gets worse.
        acknowledged:
          type: boolean
        acknowledged_by:
          type: string
          nullable: true
        got_worse:
          type: boolean
          description: Since it was acknowledged.
        jobs:
          type: array
          items:
            type: integer
        hosts:
          type: array
          items:
            type: integer
        fixes:
          type: array
          items:
            $ref: '#/components/schemas/Fix'
          readOnly: true
      required:
      - acknowledged
      - acknowledged_by
      - detail
      - fixes
      - got_worse
      - hosts
      - jobs
      - key
      - kind
      - level
      - severity
      - since
      - summary
    Error:
      type: object
      properties:
        code:
          type: string
        detail:
          type: string
        attr:
          type: string
          nullable: true
          description: The field at fault, if there is one.
      required:
      - attr
      - code
      - detail
    Estimate:
      type: object
      properties:
        finish:
          type: string
          format: date-time
          nullable: true
          description: The best single figure.
        earliest:
          type: string
          format: date-time
          nullable: true
        latest:
          type: string
          format: date-time
          nullable: true
        core_hours_left:
          type: number
          format: double
          nullable: true
        why_not:
          type: string
          description: Why `finish` or `latest` is null.
        borrowed:
          type: boolean
          description: Some frame times come from like past work.
        borrowed_from:
          type: array
          items:
            $ref: '#/components/schemas/LikeSource'
          description: Empty for a driver.
        blocked_by:
          type: string
          description: The upstream layer or job that it waits for.
      required:
      - blocked_by
      - borrowed
      - borrowed_from
      - core_hours_left
      - earliest
      - finish
      - latest
      - why_not
    Event:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
        kind:
          type: string
          maxLength: 32
        message:
          type: string
        host:
          type: string
          nullable: true
        session:
          type: integer
          nullable: true
        grant:
          type: integer
          nullable: true
      required:
      - at
      - grant
      - host
      - id
      - kind
      - message
      - session
    Fix:
      type: object
      properties:
        name:
          type: string
        label:
          type: string
          description: As on its button.
        question:
          type: string
          description: What the page asks first, if anything.
        counted:
          $ref: '#/components/schemas/Counted'
      required:
      - counted
      - label
      - name
      - question
    Fixed:
      type: object
      properties:
        message:
          type: string
          description: What was done.
      required:
      - message
    Forecast:
      type: object
      properties:
        at:
          type: string
          format: date-time
          description: When the farm was read.
        changes:
          type: array
          items:
            type: string
          description: Each, in words.
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
          description: Every active job, by id.
      required:
      - at
      - changes
      - jobs
    ForgottenPassword:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        user:
          type: string
          description: A user's name or e-mail address.
          maxLength: 255
      required:
      - user
    FormerUser:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
      required:
      - id
      - name
    Frame:
      type: object
      description: One chunk of a layer. `host` and the fields after it are those
        of its latest attempt.
      properties:
        id:
          type: integer
          readOnly: true
        job:
          type: integer
        layer:
          type: integer
        layer_name:
          type: string
        number:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        frames:
          type: string
          description: The chunk as a range.
        size:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: How many frames the chunk holds.
        parameters:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Those of its task, if its layer is a step of Open Job Description.
        state:
          enum:
          - waiting
          - depend
          - running
          - succeeded
          - dead
          - eaten
          type: string
        stale:
          type: boolean
          description: Made from a frame that has since been retried.
        left_killed:
          type: boolean
          description: Killed, and not yet retried.
        attempts:
          type: integer
          maximum: 2147483647
          minimum: 0
        retries_used:
          type: integer
          maximum: 2147483647
          minimum: 0
        done_by_hand:
          type: boolean
        overlapped:
          type: boolean
          description: May have run twice at once.
        changed_at:
          type: string
          format: date-time
        host:
          type: string
          nullable: true
        phase:
          type: string
          nullable: true
          description: 'Of a live attempt, at the last heartbeat: fetch, queue, prepare,
            run, check, upload, report.'
        transfer:
          allOf:
          - $ref: '#/components/schemas/Transfer'
          nullable: true
          description: In fetch and upload.
        progress:
          type: number
          format: double
          nullable: true
          description: 0 to 100, while it runs.
        cause:
          type: string
          nullable: true
          readOnly: true
        exit_code:
          type: integer
          nullable: true
        error_line:
          type: string
          nullable: true
        peak_memory:
          type: integer
          nullable: true
        run_time:
          type: number
          format: double
          nullable: true
        started_at:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - attempts
      - cause
      - changed_at
      - done_by_hand
      - ended_at
      - error_line
      - exit_code
      - frames
      - host
      - id
      - job
      - layer
      - layer_name
      - left_killed
      - number
      - overlapped
      - parameters
      - peak_memory
      - phase
      - progress
      - retries_used
      - run_time
      - size
      - stale
      - started_at
      - state
      - transfer
    Grant:
      type: object
      description: For an object that has been given its attempt's `process_now`,
        from `processes_of`.
      properties:
        id:
          type: integer
          readOnly: true
        session:
          type: integer
        user:
          type: string
          readOnly: true
        pool:
          type: string
          readOnly: true
          description: When it was booked.
        show:
          type: string
          readOnly: true
          description: When it was booked.
        shot:
          type: string
          readOnly: true
          description: When it was booked.
        host:
          type: string
        parent:
          type: integer
          readOnly: true
          nullable: true
          description: The reservation's grant that it is inside.
        state:
          enum:
          - adding
          - existing
          - removing
          - ended
          type: string
        slot:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          nullable: true
        queued:
          type: boolean
          description: It waits in its slot behind another, and has no size yet.
        phase:
          type: string
          nullable: true
          description: 'Of a live attempt, at the last heartbeat: fetch, queue, prepare,
            run, check, upload, report.'
        transfer:
          allOf:
          - $ref: '#/components/schemas/Transfer'
          nullable: true
          description: In fetch and upload.
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        gpus:
          type: integer
          maximum: 2147483647
          minimum: 0
        gpu_memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        cause:
          type: string
          nullable: true
          readOnly: true
          description: Null until the grant has ended.
        diagnostic:
          type: string
        error_line:
          type: string
        exit_code:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          nullable: true
        peak_memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
          nullable: true
        run_time:
          type: number
          format: double
          nullable: true
        granted_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: As started.
        workdir:
          type: string
          nullable: true
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          readOnly: true
          description: Null but for its owner and wranglers.
      required:
      - cause
      - command
      - cores
      - diagnostic
      - ended_at
      - env
      - error_line
      - exit_code
      - gpu_memory
      - gpus
      - granted_at
      - host
      - id
      - memory
      - parent
      - peak_memory
      - phase
      - pool
      - queued
      - run_time
      - session
      - shot
      - show
      - slot
      - started_at
      - state
      - transfer
      - user
      - workdir
    Handover:
      type: object
      properties:
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        counts:
          type: object
          additionalProperties:
            type: integer
          description: Jobs finished, failed, killed, late and active.
        finished:
          $ref: '#/components/schemas/ShiftFinished'
        failed:
          $ref: '#/components/schemas/ShiftFailed'
        killed:
          $ref: '#/components/schemas/ShiftKilled'
        late:
          $ref: '#/components/schemas/ShiftLate'
        eaten:
          $ref: '#/components/schemas/ShiftEaten'
        notes:
          $ref: '#/components/schemas/ShiftNotes'
        hosts_out:
          $ref: '#/components/schemas/ShiftHostsOut'
        events:
          $ref: '#/components/schemas/ShiftEvents'
        actions:
          $ref: '#/components/schemas/ShiftActions'
        usage:
          $ref: '#/components/schemas/ShiftUsage'
      required:
      - actions
      - counts
      - eaten
      - events
      - failed
      - finished
      - hosts_out
      - killed
      - late
      - notes
      - since
      - until
      - usage
    Heartbeat:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        cursor:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          nullable: true
          default: 0
          description: From the last reply.
        wait:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 0
          description: For an event; 300 s at most.
    HeldGrant:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        request:
          type: integer
          description: The driver's id.
        host:
          type: string
        state:
          enum:
          - adding
          - existing
          - removing
          - ended
          type: string
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        gpus:
          type: integer
          maximum: 2147483647
          minimum: 0
      required:
      - cores
      - gpus
      - host
      - id
      - memory
      - request
      - state
    Hold:
      type: object
      properties:
        by:
          type: string
          description: The wrangler who set it.
        at:
          type: string
          format: date-time
        reason:
          type: string
      required:
      - at
      - by
      - reason
    Holder:
      type: object
      properties:
        host:
          type: string
        session:
          type: integer
          description: For a job, its id.
        name:
          type: string
        user:
          type: string
        grants:
          type: integer
      required:
      - grants
      - host
      - name
      - session
      - user
    Host:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 255
        state:
          enum:
          - up
          - down
          - left
          type: string
        status:
          enum:
          - up
          - in_working_hours
          - in_use
          - locked
          - draining
          - trouble
          - quarantined
          - silent
          - down
          - left
          type: string
          description: '`up` if it takes work, or else the first reason why not.'
        locked:
          type: boolean
        lock_reason:
          type: string
        draining:
          type: boolean
        drain_by:
          type: string
          format: date-time
          nullable: true
          description: Frames still here then stop.
        working_hours:
          type: string
          description: When farm frames are kept off.
        in_working_hours:
          type: boolean
          readOnly: true
        quarantine_reason:
          type: string
        trouble:
          type: string
          nullable: true
          description: Why its agent takes no new work.
        in_use:
          type: string
          nullable: true
          description: Why `--when-idle` keeps work off it.
        admins_only:
          type: string
          readOnly: true
          description: What would let it run anyone's work.
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        gpus:
          type: integer
          maximum: 2147483647
          minimum: 0
        gpu_memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        used_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          readOnly: true
        used_memory:
          type: integer
          readOnly: true
        used_gpus:
          type: integer
          readOnly: true
        used_gpu_memory:
          type: integer
          readOnly: true
        tags:
          type: array
          items:
            type: string
        found_tags:
          type: array
          items:
            type: string
          readOnly: true
          description: Those of its `programs`.
        programs:
          type: array
          items:
            $ref: '#/components/schemas/Program'
          readOnly: true
        rack:
          type: string
          maxLength: 255
        owner:
          type: string
          nullable: true
        platform:
          type: string
          maxLength: 16
        agent_version:
          type: string
          maxLength: 64
        capabilities:
          type: array
          items:
            type: string
          readOnly: true
          description: What its agent can do.
        facts:
          readOnly: true
          description: What its agent says of it, by name.
        seen_at:
          type: string
          format: date-time
          nullable: true
      required:
      - admins_only
      - agent_version
      - capabilities
      - cores
      - drain_by
      - draining
      - facts
      - found_tags
      - gpu_memory
      - gpus
      - id
      - in_use
      - in_working_hours
      - lock_reason
      - locked
      - memory
      - name
      - owner
      - platform
      - programs
      - quarantine_reason
      - rack
      - seen_at
      - state
      - status
      - tags
      - trouble
      - used_cores
      - used_gpu_memory
      - used_gpus
      - used_memory
      - working_hours
    HostOut:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        status:
          type: string
        lock_reason:
          type: string
        quarantine_reason:
          type: string
      required:
      - id
      - lock_reason
      - name
      - quarantine_reason
      - status
    HostShape:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          description: A tag of its hosts, and the start of their names.
          maxLength: 40
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
        provider:
          enum:
          - slurm
          type: string
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
        gpus:
          type: integer
          maximum: 1024
          minimum: 0
        gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          description: Of a host's GPUs together.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        max_hosts:
          type: integer
          maximum: 5000
          minimum: 0
          description: Queued and running together. 0 turns it off.
        wait_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long work waits for a host before one is asked for.
        idle_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a host idles before it leaves.
        time_limit:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: Of each agent's job.
        time_margin:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: This long before its time limit, a host takes no new work.
        join_timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a running job has to connect its agent.
        farm_url:
          type: string
          description: FARM_URL, as the nodes see the farm.
          maxLength: 2000
        agent_command:
          type: string
          description: Shell lines. The last starts the agent, and the farm adds its
            flags.
          maxLength: 10000
        partition:
          type: string
          maxLength: 255
        account:
          type: string
          maxLength: 255
        sbatch_arguments:
          type: array
          items:
            type: string
            maxLength: 2000
          description: More options, each written like --qos=low.
          maxItems: 100
        id:
          type: integer
        agents:
          type: integer
          description: Those that have not ended.
        setbacks:
          type: array
          items:
            $ref: '#/components/schemas/Setback'
      required:
      - account
      - agent_command
      - agents
      - cores
      - farm_url
      - gpu_memory
      - gpus
      - id
      - idle_time
      - join_timeout
      - max_hosts
      - memory
      - name
      - partition
      - provider
      - sbatch_arguments
      - setbacks
      - tags
      - time_limit
      - time_margin
      - wait_time
    HostShapeSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          description: A tag of its hosts, and the start of their names.
          maxLength: 40
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
        provider:
          enum:
          - slurm
          type: string
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
        gpus:
          type: integer
          maximum: 1024
          minimum: 0
        gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          description: Of a host's GPUs together.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        max_hosts:
          type: integer
          maximum: 5000
          minimum: 0
          description: Queued and running together. 0 turns it off.
        wait_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long work waits for a host before one is asked for.
        idle_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a host idles before it leaves.
        time_limit:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: Of each agent's job.
        time_margin:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: This long before its time limit, a host takes no new work.
        join_timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a running job has to connect its agent.
        farm_url:
          type: string
          description: FARM_URL, as the nodes see the farm.
          maxLength: 2000
        agent_command:
          type: string
          description: Shell lines. The last starts the agent, and the farm adds its
            flags.
          maxLength: 10000
        partition:
          type: string
          maxLength: 255
        account:
          type: string
          maxLength: 255
        sbatch_arguments:
          type: array
          items:
            type: string
            maxLength: 2000
          description: More options, each written like --qos=low.
          maxItems: 100
      required:
      - cores
      - farm_url
      - max_hosts
      - memory
      - name
      example:
        name: cpu32
        cores: 32
        memory: 120G
        max_hosts: 20
        farm_url: https://farm.example.com:8000
    Invitation:
      type: object
      properties:
        id:
          type: integer
          description: The token's, by which it is revoked.
        token:
          type: string
          description: The secret. It is shown only this once.
        expires_at:
          type: string
          format: date-time
        url:
          type: string
        lines:
          $ref: '#/components/schemas/Lines'
        warning:
          type: string
          description: Why no other machine can use the lines, if so.
      required:
      - expires_at
      - id
      - lines
      - token
      - url
      - warning
    IssuedToken:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 255
        kind:
          enum:
          - user
          - agent
          - metrics
          - sign_in
          type: string
        user:
          type: string
          nullable: true
        job:
          type: integer
          nullable: true
        parent:
          type: integer
          readOnly: true
          nullable: true
          description: The token that made it. Revoking that one revokes this.
        created_at:
          type: string
          format: date-time
          readOnly: true
        expires_at:
          type: string
          format: date-time
          nullable: true
        token:
          type: string
          readOnly: true
          description: The secret. It is shown only this once.
      required:
      - created_at
      - expires_at
      - id
      - job
      - kind
      - name
      - parent
      - token
      - user
    Job:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
          description: Printable text; need not be unique.
          maxLength: 255
        pool:
          type: string
          description: The pool to book in.
          maxLength: 255
        priority:
          type: integer
          maximum: 100
          minimum: 0
          description: 0-100, higher first. A pool may have a ceiling.
        deadline:
          type: string
          format: date-time
          nullable: true
          description: When it is due. The farm warns if it will be late, and pools
            in deadline mode book by it.
        max_retries:
          type: integer
          maximum: 1000
          minimum: 0
          description: Up to 1,000 retries after a frame's first attempt.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most cores the job holds at once.
        workdir:
          type: string
          description: Where frames start. It may be written for another platform.
          maxLength: 4096
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Variables for every layer. $NAME is expanded on the host, as
            in /opt/tool/bin:$PATH. Null but for its owner and wranglers.
        show:
          type: string
          description: A label to filter by.
          maxLength: 255
        shot:
          type: string
          description: A label to filter by.
          maxLength: 255
        batch:
          type: string
          description: A label for jobs that are filtered and compared as one.
          maxLength: 255
        metadata:
          type: object
          additionalProperties: true
          description: Any small mapping, whose entries jobs can be filtered by.
        paused:
          type: boolean
          description: Start no frames until resumed.
        max_dead_frames:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          description: The job pauses itself at that many; 0 for never. Unset, it
            does so when nearly all of a layer's frames die the same way.
        auto_eat:
          type: boolean
          description: Eat a frame that would be dead.
        fence:
          type: boolean
          nullable: true
          description: 'What a host that is cut off does with these frames: unset
            pauses them, true kills them, false lets them run on.'
        no_preempt:
          type: boolean
          description: Its frames are never preempted.
        reservation:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          nullable: true
          description: The id of one of your reservations, which then holds all its
            frames.
        user:
          type: string
        state:
          enum:
          - active
          - succeeded
          - failed
          - killed
          type: string
        counts:
          $ref: '#/components/schemas/Counts'
        stale:
          type: integer
          readOnly: true
          description: The sum of its layers' stale frames.
        held:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Hold'
          description: By setting, what holds until a wrangler lifts it.
        pinned:
          type: boolean
          description: It must finish.
        boosted_until:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        submitted_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
        layers:
          type: array
          items:
            $ref: '#/components/schemas/LayerSummary'
        driver:
          allOf:
          - $ref: '#/components/schemas/LayerSummary'
          nullable: true
          description: The layer that its driver runs as.
        inputs:
          allOf:
          - $ref: '#/components/schemas/JobInputs'
          nullable: true
          description: Null unless it travels.
        values:
          type: object
          additionalProperties: {}
          nullable: true
          readOnly: true
          description: Its template's values. Null if it has none, and but for its
            owner and wranglers.
        paused_itself:
          type: string
          readOnly: true
          description: Why, if dead frames paused it.
      required:
      - auto_eat
      - batch
      - boosted_until
      - counts
      - deadline
      - driver
      - ended_at
      - env
      - fence
      - held
      - id
      - inputs
      - layers
      - max_cores
      - max_dead_frames
      - max_retries
      - metadata
      - name
      - no_preempt
      - paused
      - paused_itself
      - pinned
      - pool
      - priority
      - reservation
      - shot
      - show
      - stale
      - state
      - submitted_at
      - user
      - values
      - workdir
    JobFile:
      type: object
      description: What can still change once a job is submitted.
      properties:
        name:
          type: string
          description: Printable text; need not be unique.
          maxLength: 255
        pool:
          type: string
          default: default
          description: The pool to book in.
          maxLength: 255
        priority:
          type: integer
          maximum: 100
          minimum: 0
          default: 50
          description: 0-100, higher first. A pool may have a ceiling.
        deadline:
          type: string
          format: date-time
          nullable: true
          description: When it is due. The farm warns if it will be late, and pools
            in deadline mode book by it.
        max_retries:
          type: integer
          maximum: 1000
          minimum: 0
          default: 2
          description: Up to 1,000 retries after a frame's first attempt.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most cores the job holds at once.
        workdir:
          type: string
          default: ''
          description: Where frames start. It may be written for another platform.
          maxLength: 4096
        env:
          type: object
          additionalProperties:
            type: string
          description: Variables for every layer. $NAME is expanded on the host, as
            in /opt/tool/bin:$PATH.
        show:
          type: string
          default: ''
          description: A label to filter by.
          maxLength: 255
        shot:
          type: string
          default: ''
          description: A label to filter by.
          maxLength: 255
        batch:
          type: string
          default: ''
          description: A label for jobs that are filtered and compared as one.
          maxLength: 255
        metadata:
          type: object
          additionalProperties: true
          description: Any small mapping, whose entries jobs can be filtered by.
        paused:
          type: boolean
          default: false
          description: Start no frames until resumed.
        max_dead_frames:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          description: The job pauses itself at that many; 0 for never. Unset, it
            does so when nearly all of a layer's frames die the same way.
        auto_eat:
          type: boolean
          default: false
          description: Eat a frame that would be dead.
        fence:
          type: boolean
          nullable: true
          description: 'What a host that is cut off does with these frames: unset
            pauses them, true kills them, false lets them run on.'
        no_preempt:
          type: boolean
          default: false
          description: Its frames are never preempted.
        reservation:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          nullable: true
          description: The id of one of your reservations, which then holds all its
            frames.
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        driver:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: For its driver, and layers with none.
        inputs:
          oneOf:
          - type: object
            properties:
              manifest:
                type: string
                format: uuid
            required:
            - manifest
          - type: array
            items:
              type: string
          nullable: true
          description: With this key, the job travels.
        layers:
          type: array
          items:
            $ref: '#/components/schemas/Layer'
          maxItems: 2000
        description:
          type: string
          description: For a template's form.
        params:
          type: object
          additionalProperties: {}
          description: By name, what `{param.NAME}` may be.
        values:
          type: object
          additionalProperties: {}
          description: By name, the parameters' values.
        template:
          type: string
          description: One kept on the farm, to lay these keys over.
      required:
      - name
      example:
        name: first job
        layers:
        - name: hello
          frames: 1-3
          command: echo frame {frame}
    JobFileEntry:
      type: object
      properties:
        path:
          type: string
          description: Relative to the job's folder.
        size:
          type: integer
        sha256:
          type: string
        role:
          enum:
          - input
          - output
          type: string
        executable:
          type: boolean
        layer:
          type: string
          nullable: true
          description: Of an output, as are the next two.
        frames:
          type: string
          nullable: true
        attempt:
          type: integer
          nullable: true
          description: The id of its grant.
        url:
          type: string
          format: uri
      required:
      - attempt
      - executable
      - frames
      - layer
      - path
      - role
      - sha256
      - size
      - url
    JobFilePage:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/JobFileEntry'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    JobInputs:
      type: object
      properties:
        manifest:
          type: string
          format: uuid
        files:
          type: integer
          description: How many.
        size:
          type: integer
      required:
      - files
      - manifest
      - size
    JobPreview:
      type: object
      properties:
        layers:
          type: array
          items:
            $ref: '#/components/schemas/LayerPreview'
        warnings:
          type: array
          items:
            type: string
          readOnly: true
          description: Each names a layer that the farm, as it is, could not run.
        name:
          type: string
        workdir:
          type: string
        input_patterns:
          type: array
          items:
            type: string
          readOnly: true
          description: With the values filled in.
      required:
      - input_patterns
      - layers
      - name
      - warnings
      - workdir
    JobTemplate:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        text:
          type: string
          description: A job file or an Open Job Description template, in YAML or
            JSON.
          maxLength: 1000000
        id:
          type: integer
        description:
          type: string
        shipped:
          type: boolean
          readOnly: true
          description: It came with the farm, and is unedited.
        parameters:
          type: array
          items:
            $ref: '#/components/schemas/Parameter'
          readOnly: true
        document:
          type: object
          additionalProperties: {}
          description: The text, parsed.
      required:
      - description
      - document
      - id
      - name
      - parameters
      - shipped
      - text
    JobTemplateSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        text:
          type: string
          description: A job file or an Open Job Description template, in YAML or
            JSON.
          maxLength: 1000000
      required:
      - name
      - text
    KilledJob:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        user:
          type: string
        state:
          type: string
        pinned:
          type: boolean
        counts:
          $ref: '#/components/schemas/Counts'
        deadline:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
        killed_by:
          type: string
          nullable: true
        reason:
          type: string
          nullable: true
      required:
      - counts
      - deadline
      - ended_at
      - id
      - killed_by
      - name
      - pinned
      - reason
      - state
      - user
    Launch:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
        env:
          type: object
          additionalProperties:
            type: string
        workdir:
          type: string
          default: ''
          maxLength: 4096
      required:
      - command
      example:
        command:
        - echo
        - hello
    Layer:
      type: object
      description: What can still change once a layer is submitted.
      properties:
        name:
          type: string
          description: Unique in the job.
          maxLength: 255
        preset:
          type: string
          default: ''
          description: The preset that gives it the keys that it leaves out.
          maxLength: 255
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        frames:
          oneOf:
          - type: string
          - type: integer
          example: 1-100
          default: '1'
          description: A range. It can change later.
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          default: 1
          description: Frames for each run of the command.
        paused:
          type: boolean
          default: false
          description: Start no frames of this layer.
        approval:
          type: boolean
          default: false
          description: It starts only once someone approves it.
        worker:
          type: boolean
          default: false
          description: The command starts once in each slot, and is given chunk after
            chunk.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          description: Overrides the job's variables.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          default: 1
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          default: false
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 268435456
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          default: false
          description: Let measured use lower min_memory.
        min_memory_increase:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 0
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          default: 0
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 0
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 0
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 0
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          default: 0
          description: Within the job, the lowest books first.
        start_after:
          type: string
          format: date-time
          nullable: true
          description: A time before which no frame starts.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          type: string
          default: fresh
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            $ref: '#/components/schemas/LogRule'
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
          maxItems: 100
        progress_pattern:
          type: string
          maxLength: 1000
          default: ''
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
        openjd:
          type: string
          default: ''
          description: The step of an Open Job Description template that it runs.
            The farm writes this.
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        depends:
          type: array
          items:
            $ref: '#/components/schemas/Depends'
          maxItems: 2000
        from_preset:
          type: string
          description: Labels it as made from this preset, and takes none of its keys.
          maxLength: 255
      required:
      - command
      - name
      example:
        name: encode
        command: echo done
    LayerDetail:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
          description: Unique in the job.
          maxLength: 255
        preset:
          type: string
          description: The preset that gives it the keys that it leaves out.
          maxLength: 255
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        frames:
          type: string
          description: A range. It can change later.
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          description: Frames for each run of the command.
        paused:
          type: boolean
          description: Start no frames of this layer.
        approval:
          type: boolean
          description: It starts only once someone approves it.
        worker:
          type: boolean
          description: The command starts once in each slot, and is given chunk after
            chunk.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Overrides the job's variables. Null but for its owner and wranglers.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          type: integer
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          description: Let measured use lower min_memory.
        min_memory_increase:
          type: integer
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          type: integer
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          type: number
          format: double
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          type: number
          format: double
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          description: Within the job, the lowest books first.
        start_after:
          type: string
          format: date-time
          nullable: true
          description: A time before which no frame starts.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          type: string
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            type: object
            additionalProperties: {}
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
        progress_pattern:
          type: string
          maxLength: 1000
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
        openjd:
          type: string
          nullable: true
          description: The step of an Open Job Description template that it runs.
            The farm writes this. Null but for its owner and wranglers.
        counts:
          $ref: '#/components/schemas/Counts'
        stale:
          type: integer
          description: Frames made from others that were retried since.
        held:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Hold'
          description: By setting, what holds until a wrangler lifts it.
        skipped:
          type: boolean
          readOnly: true
          description: There was no such failure, so its job does not count its unstarted
            frames.
        asked_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
          description: Since when only its approval holds it back.
        approved_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        approved_by:
          type: string
          readOnly: true
        learnt_memory:
          allOf:
          - $ref: '#/components/schemas/LearntMemory'
          nullable: true
        job:
          type: integer
        job_name:
          type: string
        peak_memory:
          type: integer
          readOnly: true
      required:
      - approval
      - approved_at
      - approved_by
      - asked_at
      - chunk
      - command
      - counts
      - dispatch_order
      - env
      - frames
      - held
      - id
      - job
      - job_name
      - learnt_memory
      - limits
      - log_rules
      - max_cores
      - max_gpus
      - max_per_host
      - memory_optimizer
      - min_cores
      - min_gpu_memory
      - min_gpus
      - min_memory
      - min_memory_increase
      - name
      - openjd
      - output_check
      - outputs
      - paused
      - peak_memory
      - preset
      - progress_pattern
      - restart_after
      - setup
      - shell
      - skipped
      - stale
      - start_after
      - tags
      - teardown
      - threadable
      - timeout
      - timeout_llu
      - worker
    LayerPreview:
      type: object
      properties:
        name:
          type: string
        frames:
          type: string
        chunks:
          type: integer
          readOnly: true
          description: How many.
        commands:
          type: array
          items:
            oneOf:
            - type: string
            - type: array
              items:
                type: string
          readOnly: true
          description: Those of the first few chunks.
        outputs:
          type: array
          items:
            type: string
        learnt_memory:
          allOf:
          - $ref: '#/components/schemas/LearntMemory'
          nullable: true
      required:
      - chunks
      - commands
      - frames
      - learnt_memory
      - name
      - outputs
    LayerSummary:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
          description: Unique in the job.
          maxLength: 255
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          description: A list runs with no shell; text runs in its shell.
        frames:
          type: string
          description: A range. It can change later.
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          description: Frames for each run of the command.
        paused:
          type: boolean
          description: Start no frames of this layer.
        approval:
          type: boolean
          description: It starts only once someone approves it.
        counts:
          $ref: '#/components/schemas/Counts'
        stale:
          type: integer
          description: Frames made from others that were retried since.
        held:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Hold'
          description: By setting, what holds until a wrangler lifts it.
        skipped:
          type: boolean
          readOnly: true
          description: There was no such failure, so its job does not count its unstarted
            frames.
        asked_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
          description: Since when only its approval holds it back.
        approved_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        approved_by:
          type: string
          readOnly: true
        learnt_memory:
          allOf:
          - $ref: '#/components/schemas/LearntMemory'
          nullable: true
      required:
      - approval
      - approved_at
      - approved_by
      - asked_at
      - chunk
      - command
      - counts
      - frames
      - held
      - id
      - learnt_memory
      - name
      - paused
      - skipped
      - stale
    LearntMemory:
      type: object
      description: Null unless it started from what a like layer needed. A driver
        is never told.
      properties:
        memory:
          type: integer
          description: What it started with.
        needed:
          type: integer
          description: The like layer's peak, or what it ran out of.
        ran_out:
          type: boolean
        layer:
          type: integer
          description: The like layer, which may since have been deleted.
        layer_name:
          type: string
        job:
          type: integer
        job_name:
          type: string
        match:
          enum:
          - command
          - shot
          - similar
          type: string
        summary:
          type: string
          description: The rest, as a sentence.
      required:
      - job
      - job_name
      - layer
      - layer_name
      - match
      - memory
      - needed
      - ran_out
      - summary
    LikeSource:
      type: object
      properties:
        job:
          type: integer
        job_name:
          type: string
        layer:
          type: integer
        layer_name:
          type: string
        match:
          enum:
          - command
          - shot
          - similar
          type: string
      required:
      - job
      - job_name
      - layer
      - layer_name
      - match
    Limit:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        maximum:
          type: integer
          maximum: 2147483647
          minimum: 0
        held_back:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Seats kept for use outside the farm.
        per:
          enum:
          - frame
          - host
          type: string
        id:
          type: integer
        in_use:
          type: integer
          readOnly: true
        holders:
          type: array
          items:
            $ref: '#/components/schemas/Holder'
          readOnly: true
      required:
      - held_back
      - holders
      - id
      - in_use
      - maximum
      - name
      - per
    LimitName:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        name:
          type: string
          maxLength: 255
      required:
      - name
    LimitSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        maximum:
          type: integer
          maximum: 2147483647
          minimum: 0
        held_back:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Seats kept for use outside the farm.
        per:
          enum:
          - frame
          - host
          type: string
      required:
      - maximum
      - name
      example:
        name: arnold
        maximum: 10
    Lines:
      type: object
      properties:
        linux:
          type: string
          description: For sh, on macOS too.
        windows:
          type: string
          description: For PowerShell or the Command Prompt.
      required:
      - linux
      - windows
    LogRule:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        pattern:
          type: string
          maxLength: 1000
        action:
          enum:
          - fail
          - back_off
          type: string
        reason:
          type: string
          maxLength: 255
        delay:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
      required:
      - pattern
    Loss:
      type: object
      properties:
        job:
          type: integer
        name:
          type: string
        frames:
          type: integer
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        core_hours:
          type: number
          format: double
          description: Rendered so far, and lost if preempted.
      required:
      - core_hours
      - cores
      - frames
      - job
      - name
    Manifest:
      type: object
      properties:
        missing:
          type: array
          items:
            type: string
          description: The hashes to send.
        partial:
          type: object
          additionalProperties:
            type: integer
          description: By hash, the bytes that came before a cut.
        id:
          type: string
          format: uuid
        files:
          type: integer
          description: How many.
        size:
          type: integer
      required:
      - files
      - id
      - missing
      - partial
      - size
    Mark:
      type: object
      properties:
        kind:
          enum:
          - missing
          - empty
          - unreadable
          - black
          - nan
          - flat
          - dark
          - small
          type: string
        text:
          type: string
      required:
      - kind
      - text
    NewAllotment:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: Null for no limit.
        user:
          type: string
      required:
      - memory
      - user
    NewInvitation:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        url:
          type: string
          default: ''
          description: How hosts reach the farm.
          maxLength: 255
        expires_in:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: 'Seconds, or such as `7d`. Default: 1d.'
    NewNote:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        text:
          type: string
          maxLength: 2000
      required:
      - text
    NewRequest:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        type:
          type: string
          default: default
          maxLength: 255
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          default: 1
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 268435456
        gpus:
          type: integer
          maximum: 1000
          minimum: 0
          default: 0
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        hosts:
          type: array
          items:
            type: string
            maxLength: 255
          description: Tried first, then their racks, then anywhere.
          maxItems: 1000
        exclude_hosts:
          type: array
          items:
            type: string
            maxLength: 255
          description: Never used.
          maxItems: 1000
        only_host:
          type: string
          default: ''
          maxLength: 255
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: Starts when granted.
        env:
          type: object
          additionalProperties:
            type: string
        workdir:
          type: string
          default: ''
          maxLength: 4096
        id:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
        shell:
          enum:
          - sh
          - cmd
          - any
          type: string
          description: Its host's. By default `any` if `command` is a list, and else
            the driver's own.
      required:
      - id
    NewRequests:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        requests:
          type: array
          items:
            $ref: '#/components/schemas/NewRequest'
          maxItems: 1000
      required:
      - requests
      example:
        requests:
        - id: 1
          cores: 1
          memory: 1G
    NewSession:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        url:
          type: string
          default: ''
          description: The driver's page.
          maxLength: 2000
        priority:
          type: integer
          maximum: 100
          minimum: 0
          description: 'Unset: 50, or its pool''s ceiling.'
        deadline:
          type: string
          format: date-time
          nullable: true
        pool:
          type: string
          default: default
          maxLength: 255
        no_preempt:
          type: boolean
          default: false
        timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 300
          description: The longest silence that it survives.
        reservation:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          nullable: true
          description: One of yours.
      required:
      - name
      example:
        name: first session
    NewSignInLink:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        user:
          type: string
          maxLength: 255
      required:
      - user
    NewToken:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        expires_at:
          type: string
          format: date-time
          nullable: true
      example:
        name: Nuke on my workstation
    NewUser:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        role:
          enum:
          - artist
          - wrangler
          - admin
          type: string
          default: artist
        active:
          type: boolean
        email:
          type: string
          maxLength: 255
        first_name:
          type: string
          maxLength: 255
        last_name:
          type: string
          maxLength: 255
        password:
          type: string
          nullable: true
          maxLength: 1000
      required:
      - name
      example:
        name: ann
        role: artist
    News:
      type: object
      properties:
        grants:
          type: array
          items:
            $ref: '#/components/schemas/HeldGrant'
        events:
          type: array
          items:
            $ref: '#/components/schemas/DriverEvent'
        cursor:
          type: integer
          description: To send with the next heartbeat.
      required:
      - cursor
      - events
      - grants
    Note:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        text:
          type: string
          maxLength: 2000
        id:
          type: integer
        job:
          type: integer
        user:
          type: string
          nullable: true
        at:
          type: string
          format: date-time
      required:
      - at
      - id
      - job
      - text
      - user
    Offset:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        offset:
          type: integer
          maximum: 4611686018427387904
          minimum: 0
          format: int64
          default: 0
      required:
      - offset
    Outcome:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        deadline:
          type: string
          format: date-time
          nullable: true
        start:
          type: string
          format: date-time
          nullable: true
          description: When it first holds cores; `at`, if it does already.
        finish:
          type: string
          format: date-time
          nullable: true
          description: The best single figure.
        earliest:
          type: string
          format: date-time
          nullable: true
        latest:
          type: string
          format: date-time
          nullable: true
        finish_before:
          type: string
          format: date-time
          nullable: true
          description: Without the changes.
        late:
          type: boolean
          nullable: true
          description: Null if it has a deadline, and the forecast cannot tell.
        late_before:
          type: boolean
          nullable: true
        borrowed:
          type: boolean
          description: Some of its frame times come from like past work.
        why_not:
          type: string
          description: Why a time is null.
      required:
      - borrowed
      - deadline
      - earliest
      - finish
      - finish_before
      - id
      - late
      - late_before
      - latest
      - name
      - start
      - why_not
    Output:
      type: object
      properties:
        path:
          type: string
      required:
      - path
    OutputPath:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        path:
          type: string
          maxLength: 4096
      required:
      - path
    PaginatedAccountList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Account'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedAllotmentList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Allotment'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedAuditEntryList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedBurstAgentList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/BurstAgent'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedCommandList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Command'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedDeliveryList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedDependencyList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Dependency'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedEntryList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Entry'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedEventList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedFrameList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Frame'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedGrantList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Grant'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedHostList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Host'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedHostShapeList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/HostShape'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedJobList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Job'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedJobTemplateList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/JobTemplate'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedLayerDetailList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/LayerDetail'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedLimitList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Limit'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedNoteList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Note'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedOutputList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Output'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedPartitionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Partition'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedPathMappingList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/PathMapping'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedPictureList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Picture'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedPoolList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Pool'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedPresetList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Preset'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedRequestList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Request'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedReservationList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Reservation'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedSessionList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Session'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedSliceList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Slice'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedSlotList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Slot'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedTokenList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Token'
        next:
          type: string
          format: uri
          nullable: true
    PaginatedWebhookList:
      type: object
      required:
      - results
      - next
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
        next:
          type: string
          format: uri
          nullable: true
    Parameter:
      type: object
      properties:
        name:
          type: string
        label:
          type: string
        help:
          type: string
        group:
          type: string
        type:
          type: string
          description: text, int, number or path.
        control:
          type: string
          description: line, lines, choice, checkbox or hidden.
        required:
          type: boolean
        default:
          type: string
          nullable: true
        choices:
          type: array
          items:
            type: string
        minimum:
          type: string
          nullable: true
        maximum:
          type: string
          nullable: true
      required:
      - choices
      - control
      - default
      - group
      - help
      - label
      - maximum
      - minimum
      - name
      - required
      - type
    Partition:
      type: object
      properties:
        id:
          type: integer
        job:
          type: integer
        layer:
          type: integer
          nullable: true
        user:
          type: string
          description: Who lent it.
        host:
          type: string
        state:
          enum:
          - received
          - waiting
          - assigned
          - completed
          type: string
        reason:
          type: string
          readOnly: true
          description: Why it runs nothing, or else empty.
        threads:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        max_memory:
          type: integer
        max_gpus:
          type: integer
        max_gpu_memory:
          type: integer
        used_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          default: 0
        used_memory:
          type: integer
          default: 0
      required:
      - host
      - id
      - job
      - layer
      - max_cores
      - max_gpu_memory
      - max_gpus
      - max_memory
      - reason
      - state
      - threads
      - used_cores
      - used_memory
      - user
    PartitionRequest:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        host:
          type: string
          maxLength: 255
        threads:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          description: Each frame's cores; by default 1.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          description: By default, one frame's.
        max_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          description: By default, what its frames need.
        max_gpus:
          type: integer
          minimum: 0
          default: 0
        max_gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 0
      required:
      - host
      example:
        host: ws01
        max_cores: 4
        max_memory: 8G
    PasswordChange:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        new_password:
          type: string
          maxLength: 1000
        revoke_tokens:
          type: boolean
          default: false
          description: All the user's, too.
        old_password:
          type: string
          maxLength: 1000
      required:
      - new_password
      - old_password
    PasswordReset:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        new_password:
          type: string
          maxLength: 1000
        revoke_tokens:
          type: boolean
          default: false
          description: All the user's, too.
        link:
          type: string
          description: A sign-in link, or a mailed one.
          maxLength: 2000
      required:
      - link
      - new_password
    PasswordSet:
      type: object
      properties:
        user:
          type: string
        revoked_tokens:
          type: integer
      required:
      - revoked_tokens
      - user
    PatchedAllotmentSize:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: Null for no limit.
    PatchedHostSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        rack:
          type: string
          maxLength: 255
        owner:
          type: string
          nullable: true
          description: A user, who may then lock, drain and lend it.
          maxLength: 255
        working_hours:
          type: string
          nullable: true
          description: When farm frames are kept off, like `mon-fri 09:00-18:00 Europe/London`.
          maxLength: 500
      example:
        rack: a1
    PatchedHostShapeSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          description: A tag of its hosts, and the start of their names.
          maxLength: 40
          pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
        provider:
          enum:
          - slurm
          type: string
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
        gpus:
          type: integer
          maximum: 1024
          minimum: 0
        gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          description: Of a host's GPUs together.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        max_hosts:
          type: integer
          maximum: 5000
          minimum: 0
          description: Queued and running together. 0 turns it off.
        wait_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long work waits for a host before one is asked for.
        idle_time:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a host idles before it leaves.
        time_limit:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: Of each agent's job.
        time_margin:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: This long before its time limit, a host takes no new work.
        join_timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          description: How long a running job has to connect its agent.
        farm_url:
          type: string
          description: FARM_URL, as the nodes see the farm.
          maxLength: 2000
        agent_command:
          type: string
          description: Shell lines. The last starts the agent, and the farm adds its
            flags.
          maxLength: 10000
        partition:
          type: string
          maxLength: 255
        account:
          type: string
          maxLength: 255
        sbatch_arguments:
          type: array
          items:
            type: string
            maxLength: 2000
          description: More options, each written like --qos=low.
          maxItems: 100
      example:
        max_hosts: 10
    PatchedJobSettings:
      type: object
      description: What can still change once a job is submitted.
      properties:
        name:
          type: string
          description: Printable text; need not be unique.
          maxLength: 255
        pool:
          type: string
          default: default
          description: The pool to book in.
          maxLength: 255
        priority:
          type: integer
          maximum: 100
          minimum: 0
          default: 50
          description: 0-100, higher first. A pool may have a ceiling.
        deadline:
          type: string
          format: date-time
          nullable: true
          description: When it is due. The farm warns if it will be late, and pools
            in deadline mode book by it.
        max_retries:
          type: integer
          maximum: 1000
          minimum: 0
          default: 2
          description: Up to 1,000 retries after a frame's first attempt.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most cores the job holds at once.
        workdir:
          type: string
          default: ''
          description: Where frames start. It may be written for another platform.
          maxLength: 4096
        env:
          type: object
          additionalProperties:
            type: string
          description: Variables for every layer. $NAME is expanded on the host, as
            in /opt/tool/bin:$PATH.
        show:
          type: string
          default: ''
          description: A label to filter by.
          maxLength: 255
        shot:
          type: string
          default: ''
          description: A label to filter by.
          maxLength: 255
        batch:
          type: string
          default: ''
          description: A label for jobs that are filtered and compared as one.
          maxLength: 255
        metadata:
          type: object
          additionalProperties: true
          description: Any small mapping, whose entries jobs can be filtered by.
        paused:
          type: boolean
          default: false
          description: Start no frames until resumed.
        max_dead_frames:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          description: The job pauses itself at that many; 0 for never. Unset, it
            does so when nearly all of a layer's frames die the same way.
        auto_eat:
          type: boolean
          default: false
          description: Eat a frame that would be dead.
        fence:
          type: boolean
          nullable: true
          description: 'What a host that is cut off does with these frames: unset
            pauses them, true kills them, false lets them run on.'
        no_preempt:
          type: boolean
          default: false
          description: Its frames are never preempted.
        reservation:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          nullable: true
          description: The id of one of your reservations, which then holds all its
            frames.
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        merge:
          type: boolean
          default: false
          description: Change only the given entries of `env` and `metadata`. Null
            removes one.
      example:
        priority: 60
    PatchedJobTemplateSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        text:
          type: string
          description: A job file or an Open Job Description template, in YAML or
            JSON.
          maxLength: 1000000
    PatchedLayerSettings:
      type: object
      description: With the settings that replace chunks.
      properties:
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        frames:
          oneOf:
          - type: string
          - type: integer
          example: 1-100
          default: '1'
          description: A range. It can change later.
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          default: 1
          description: Frames for each run of the command.
        paused:
          type: boolean
          default: false
          description: Start no frames of this layer.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          description: Overrides the job's variables.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          default: 1
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          default: false
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 268435456
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          default: false
          description: Let measured use lower min_memory.
        min_memory_increase:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 0
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          default: 0
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 0
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 0
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          default: 0
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          default: 0
          description: Within the job, the lowest books first.
        start_after:
          type: string
          format: date-time
          nullable: true
          description: A time before which no frame starts.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          type: string
          default: fresh
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            $ref: '#/components/schemas/LogRule'
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
          maxItems: 100
        progress_pattern:
          type: string
          maxLength: 1000
          default: ''
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        merge:
          type: boolean
          default: false
          description: Change only the given entries of `env` and `metadata`. Null
            removes one.
        preview:
          type: boolean
          default: false
          description: Change nothing, and say what `frames` and `chunk` would do.
        keep_stale:
          type: boolean
          description: Mark what was made from the old range stale, and do not redo
            it.
        confirmation:
          type: string
          description: 'From a preview: do just that, and only once.'
          maxLength: 1000
      example:
        min_memory: 4G
    PatchedLimitSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        maximum:
          type: integer
          maximum: 2147483647
          minimum: 0
        held_back:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Seats kept for use outside the farm.
        per:
          enum:
          - frame
          - host
          type: string
      example:
        maximum: 20
    PatchedNewNote:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        text:
          type: string
          maxLength: 2000
    PatchedPathMappingSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        windows:
          type: string
          maxLength: 4096
        macos:
          type: string
          maxLength: 4096
        linux:
          type: string
          maxLength: 4096
    PatchedPoolSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        weight:
          type: number
          format: double
          maximum: 1000000
          minimum: 0.001
        min_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        mode:
          enum:
          - fifo
          - fair
          - deadline
          type: string
        preemptable:
          type: boolean
        allows_reservations:
          type: boolean
        members:
          type: array
          items:
            type: string
            pattern: ^[\w.@+-]+$
            maxLength: 255
          description: 'Who may submit here. Empty: anyone.'
        max_priority:
          type: integer
          maximum: 100
          minimum: 0
          nullable: true
          description: The most that an artist may ask for.
        budget:
          type: number
          format: double
          nullable: true
          description: Core-hours in each period.
        budget_period:
          enum:
          - day
          - week
          - month
          type: string
      example:
        weight: 2
    PatchedPresetSettings:
      type: object
      description: Beside its name, any of a layer's settings as in a job file. Null
        removes one.
      properties:
        name:
          type: string
          maxLength: 255
        show:
          type: string
          description: With it, it overrides its namesake there.
          maxLength: 255
        description:
          type: string
          maxLength: 255
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: Frames for each run of the command.
        paused:
          type: boolean
          nullable: true
          description: Start no frames of this layer.
        approval:
          type: boolean
          nullable: true
          description: It starts only once someone approves it.
        worker:
          type: boolean
          nullable: true
          description: The command starts once in each slot, and is given chunk after
            chunk.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Overrides the job's variables.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          nullable: true
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          nullable: true
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          nullable: true
          description: Let measured use lower min_memory.
        min_memory_increase:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          nullable: true
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          nullable: true
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          nullable: true
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          nullable: true
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
          description: Within the job, the lowest books first.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          nullable: true
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          - null
          type: string
          nullable: true
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            $ref: '#/components/schemas/LogRule'
          nullable: true
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
          maxItems: 100
        progress_pattern:
          type: string
          maxLength: 1000
          nullable: true
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
    PatchedSessionSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        url:
          type: string
          default: ''
          description: The driver's page.
          maxLength: 2000
        priority:
          type: integer
          maximum: 100
          minimum: 0
          description: 'Unset: 50, or its pool''s ceiling.'
        deadline:
          type: string
          format: date-time
          nullable: true
      example:
        priority: 60
    PatchedUserSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        role:
          enum:
          - artist
          - wrangler
          - admin
          type: string
          default: artist
        active:
          type: boolean
        email:
          type: string
          maxLength: 255
        first_name:
          type: string
          maxLength: 255
        last_name:
          type: string
          maxLength: 255
    PatchedWebhookSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        url:
          type: string
          maxLength: 2000
        secret:
          description: Empty for a random one.
          oneOf:
          - type: string
            maxLength: 255
            minLength: 16
          - type: string
            maxLength: 0
        events:
          type: array
          items:
            enum:
            - job_succeeded
            - job_failed
            - job_killed
            - job_paused_itself
            - job_late
            - approval_needed
            - host_lost
            - budget_low
            - budget_spent
            - hook_failed
            type: string
          default:
          - job_succeeded
          - job_failed
          - job_killed
          - job_paused_itself
          - job_late
          - approval_needed
          - host_lost
          - budget_low
          - budget_spent
          - hook_failed
          maxItems: 10
        enabled:
          type: boolean
    PathMapping:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        windows:
          type: string
          maxLength: 4096
        macos:
          type: string
          maxLength: 4096
        linux:
          type: string
          maxLength: 4096
        id:
          type: integer
      required:
      - id
      - linux
      - macos
      - name
      - windows
    PathMappingSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        windows:
          type: string
          maxLength: 4096
        macos:
          type: string
          maxLength: 4096
        linux:
          type: string
          maxLength: 4096
      required:
      - name
    Picture:
      type: object
      properties:
        frame:
          type: integer
          description: The id of its chunk.
        number:
          type: integer
        state:
          type: string
        path:
          type: string
        output:
          type: integer
          nullable: true
          description: For the frame's `thumbnail/`.
        size:
          type: integer
          nullable: true
        mark:
          allOf:
          - $ref: '#/components/schemas/Mark'
          nullable: true
        checked_at:
          type: string
          format: date-time
          nullable: true
          description: When its host last looked.
        checking:
          type: boolean
          description: 'Its host is looking now: ask again shortly.'
        host_is_away:
          type: boolean
          description: So nobody can look again.
      required:
      - checked_at
      - checking
      - frame
      - host_is_away
      - mark
      - number
      - output
      - path
      - size
      - state
    Pool:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        weight:
          type: number
          format: double
          maximum: 1000000
          minimum: 0.001
        min_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        mode:
          enum:
          - fifo
          - fair
          - deadline
          type: string
        preemptable:
          type: boolean
        allows_reservations:
          type: boolean
        members:
          type: array
          items:
            type: string
            pattern: ^[\w.@+-]+$
            maxLength: 255
          description: 'Who may submit here. Empty: anyone.'
        max_priority:
          type: integer
          maximum: 100
          minimum: 0
          nullable: true
          description: The most that an artist may ask for.
        budget:
          type: number
          format: double
          nullable: true
          description: Core-hours in each period.
        budget_period:
          enum:
          - day
          - week
          - month
          type: string
        id:
          type: integer
        used_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        share:
          type: number
          format: double
          readOnly: true
          description: The cores that it is entitled to now.
        core_hours_lost:
          type: number
          format: double
          readOnly: true
          description: Its work that was preempted.
        budget_used:
          type: number
          format: double
          readOnly: true
          description: Core-hours, in this period.
        budget_renews_at:
          type: string
          format: date-time
          readOnly: true
          description: When this period ends.
        may_submit:
          type: boolean
          readOnly: true
          description: Whether you may.
        warnings:
          type: array
          items:
            type: string
          readOnly: true
          description: Members who are no active user.
      required:
      - allows_reservations
      - budget
      - budget_period
      - budget_renews_at
      - budget_used
      - core_hours_lost
      - id
      - max_cores
      - max_priority
      - may_submit
      - members
      - min_cores
      - mode
      - name
      - preemptable
      - priority
      - share
      - used_cores
      - warnings
      - weight
    PoolSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        weight:
          type: number
          format: double
          maximum: 1000000
          minimum: 0.001
        min_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
        priority:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
        mode:
          enum:
          - fifo
          - fair
          - deadline
          type: string
        preemptable:
          type: boolean
        allows_reservations:
          type: boolean
        members:
          type: array
          items:
            type: string
            pattern: ^[\w.@+-]+$
            maxLength: 255
          description: 'Who may submit here. Empty: anyone.'
        max_priority:
          type: integer
          maximum: 100
          minimum: 0
          nullable: true
          description: The most that an artist may ask for.
        budget:
          type: number
          format: double
          nullable: true
          description: Core-hours in each period.
        budget_period:
          enum:
          - day
          - week
          - month
          type: string
      required:
      - name
      example:
        name: lighting
        weight: 2
    Preset:
      type: object
      description: A setting that it leaves to the layer is null.
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 255
        show:
          type: string
          default: ''
          description: It overrides the preset of its name in this show.
          maxLength: 255
        description:
          type: string
          maxLength: 255
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: Frames for each run of the command.
        paused:
          type: boolean
          nullable: true
          description: Start no frames of this layer.
        approval:
          type: boolean
          nullable: true
          description: It starts only once someone approves it.
        worker:
          type: boolean
          nullable: true
          description: The command starts once in each slot, and is given chunk after
            chunk.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Overrides the job's variables.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          nullable: true
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          nullable: true
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          type: integer
          nullable: true
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          nullable: true
          description: Let measured use lower min_memory.
        min_memory_increase:
          type: integer
          nullable: true
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          type: integer
          nullable: true
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          nullable: true
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          nullable: true
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          type: number
          format: double
          nullable: true
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          type: number
          format: double
          nullable: true
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
          description: Within the job, the lowest books first.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          nullable: true
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          - null
          type: string
          nullable: true
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            type: object
            additionalProperties: {}
          nullable: true
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
        progress_pattern:
          type: string
          maxLength: 1000
          nullable: true
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
      required:
      - approval
      - chunk
      - command
      - description
      - dispatch_order
      - env
      - id
      - limits
      - log_rules
      - max_cores
      - max_gpus
      - max_per_host
      - memory_optimizer
      - min_cores
      - min_gpu_memory
      - min_gpus
      - min_memory
      - min_memory_increase
      - name
      - output_check
      - outputs
      - paused
      - progress_pattern
      - restart_after
      - setup
      - shell
      - show
      - tags
      - teardown
      - threadable
      - timeout
      - timeout_llu
      - worker
    PresetSettings:
      type: object
      description: Beside its name, any of a layer's settings as in a job file. Null
        removes one.
      properties:
        name:
          type: string
          maxLength: 255
        show:
          type: string
          description: With it, it overrides its namesake there.
          maxLength: 255
        description:
          type: string
          maxLength: 255
        verbatim:
          type: boolean
          writeOnly: true
          description: Skip the checks for pasted text in this request.
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A list runs with no shell; text runs in its shell.
        shell:
          enum:
          - sh
          - cmd
          - null
          type: string
          nullable: true
          description: 'sh or cmd: a text command runs only on hosts with that shell.
            By default, that of the machine that submits it.'
        chunk:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: Frames for each run of the command.
        paused:
          type: boolean
          nullable: true
          description: Start no frames of this layer.
        approval:
          type: boolean
          nullable: true
          description: It starts only once someone approves it.
        worker:
          type: boolean
          nullable: true
          description: The command starts once in each slot, and is given chunk after
            chunk.
        restart_after:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: A fresh slot after that many chunks.
        setup:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, before its first frame.
        teardown:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
          description: A command that runs once in each slot, after its last frame.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Overrides the job's variables.
        min_cores:
          oneOf:
          - type: number
            minimum: 0
          - type: string
            enum:
            - all
          nullable: true
          description: For each frame. Fractions are allowed, and all books a whole
            host.
        threadable:
          type: boolean
          nullable: true
          description: A frame may get more cores.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most that a threadable frame gets.
        min_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: Booked for each frame; not a cap. Unset, it may be more.
        memory_optimizer:
          type: boolean
          nullable: true
          description: Let measured use lower min_memory.
        min_memory_increase:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: The least that min_memory grows by when a frame is killed for
            lack of memory.
        min_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: For each frame.
        max_gpus:
          type: integer
          maximum: 1024
          minimum: 0
          nullable: true
          description: With it, a frame takes the free GPUs up to that many.
        min_gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
          description: For each frame.
        tags:
          type: array
          items:
            type: string
          maxItems: 100
          nullable: true
          description: A host must match every entry; a|b means either, and !a excludes.
            A host's name is a tag.
        max_per_host:
          type: integer
          maximum: 2147483647
          minimum: 1
          nullable: true
          description: The most of its frames that one host runs at once.
        limits:
          type: array
          items:
            type: string
            maxLength: 255
          nullable: true
          description: Named limits, such as licences, that must all have room. Case
            is ignored.
          maxItems: 100
        timeout:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          nullable: true
          description: The longest an attempt may run; 0 for no limit.
        timeout_llu:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          nullable: true
          description: The longest an attempt's log may stay unchanged; 0 for no limit.
        dispatch_order:
          type: integer
          maximum: 2147483647
          minimum: -2147483648
          nullable: true
          description: Within the job, the lowest books first.
        outputs:
          type: array
          items:
            type: string
            maxLength: 4096
          nullable: true
          description: Files that each frame must leave, not empty. Pictures get thumbnails.
          maxItems: 100
        output_check:
          enum:
          - fresh
          - exists
          - 'off'
          - null
          type: string
          nullable: true
          description: fresh also fails a file left from before; exists; off.
        log_rules:
          type: array
          items:
            $ref: '#/components/schemas/LogRule'
          nullable: true
          description: Each has a pattern (a regular expression), an action and a
            reason. fail, the default, fails the attempt; back_off holds the layer
            for delay (60 s).
          maxItems: 100
        progress_pattern:
          type: string
          maxLength: 1000
          nullable: true
          description: A regular expression that reads a frame's progress from its
            log. Blender needs none.
      required:
      - name
    Program:
      type: object
      properties:
        name:
          type: string
        version:
          type: string
        path:
          type: string
        problem:
          type: string
          description: Why it gives no tag, or empty.
      required:
      - name
      - path
      - problem
      - version
    Quarantine:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          description: What is wrong with the host.
          maxLength: 2000
      required:
      - reason
    QueuedCommand:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        job:
          type: integer
        layer:
          type: integer
          nullable: true
        verb:
          enum:
          - kill
          - eat-frames
          - kill-frames
          - retry-frames
          - mark-done-frames
          - reorder-frames
          - stagger-frames
          - drop-depends
          - mark-stale
          type: string
        arguments:
          type: object
          additionalProperties: {}
          description: Its selection, as it was asked for.
        reason:
          type: string
        user:
          type: string
          nullable: true
        state:
          enum:
          - queued
          - running
          - done
          - failed
          type: string
        changed:
          type: integer
          nullable: true
          description: Frames, or dependencies.
        made_stale:
          type: integer
          description: Frames, of any job, that a retry left stale.
        error:
          type: string
        created_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
        warnings:
          type: array
          items:
            type: string
          description: 'Of a retry, if there are any: each names a limit that it will
            now run without.'
      required:
      - arguments
      - changed
      - created_at
      - ended_at
      - error
      - id
      - job
      - layer
      - made_stale
      - reason
      - state
      - user
      - verb
      - warnings
    RaiseMemory:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        min_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
      required:
      - min_memory
    RaisedMemory:
      type: object
      properties:
        min_memory:
          type: integer
        retried:
          type: integer
          description: The frames that had died for lack of memory.
      required:
      - min_memory
      - retried
    Reason:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
    Refusal:
      type: object
      properties:
        type:
          type: string
          description: '`validation_error` or `client_error`.'
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Error'
      required:
      - errors
      - type
    Release:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        ids:
          type: array
          items:
            type: integer
            maximum: 9007199254740992
            minimum: 0
            format: int64
          maxItems: 10000
      required:
      - ids
    Reorder:
      type: object
      description: What every command takes.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        dry_run:
          type: boolean
          default: false
          description: Check it, and change nothing.
        preview:
          type: boolean
          default: false
          description: A dry run that also answers with a `confirmation`.
        confirmation:
          type: string
          description: 'From a preview: change only what it counted, and only once.'
        range:
          type: string
        order:
          enum:
          - first
          - last
          - reverse
          type: string
      required:
      - order
      - range
      example:
        range: 1-3
        order: first
        dry_run: true
    Request:
      type: object
      description: Represents the request's demand.
      properties:
        type:
          type: string
          default: default
          maxLength: 255
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          default: 1
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          default: 268435456
        gpus:
          type: integer
          maximum: 1000
          minimum: 0
          default: 0
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        hosts:
          type: array
          items:
            type: string
            maxLength: 255
          description: Tried first, then their racks, then anywhere.
          maxItems: 1000
        exclude_hosts:
          type: array
          items:
            type: string
            maxLength: 255
          description: Never used.
          maxItems: 1000
        only_host:
          type: string
          default: ''
          maxLength: 255
        id:
          type: integer
        state:
          enum:
          - pending
          - granted
          - revoked
          - finished
          - released
          type: string
        grant:
          type: integer
          nullable: true
        command:
          oneOf:
          - type: array
            items:
              type: string
            minItems: 1
          - type: string
            minLength: 1
          nullable: true
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          readOnly: true
          description: Null but for its owner and wranglers.
        workdir:
          type: string
      required:
      - command
      - cores
      - env
      - exclude_hosts
      - gpus
      - grant
      - hosts
      - id
      - memory
      - only_host
      - state
      - tags
      - type
      - workdir
    RequestList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Request'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
    Reservation:
      type: object
      description: Sizes are those granted, or until then those asked for.
      properties:
        id:
          type: integer
        name:
          type: string
        user:
          type: string
        pool:
          type: string
        purpose:
          enum:
          - user
          - drivers
          - partition
          type: string
        state:
          enum:
          - received
          - waiting
          - assigned
          - completed
          type: string
        reason:
          type: string
        refused:
          type: boolean
        whole_host:
          type: boolean
        host:
          type: string
          nullable: true
          readOnly: true
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
        gpus:
          type: integer
        gpu_memory:
          type: integer
        used_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          default: 0
        used_memory:
          type: integer
          default: 0
        slice_memory:
          type: integer
          nullable: true
        slices:
          allOf:
          - $ref: '#/components/schemas/SliceCounts'
          nullable: true
        duration:
          type: number
          format: double
          nullable: true
        created_at:
          type: string
          format: date-time
        assigned_at:
          type: string
          format: date-time
          nullable: true
        expires_at:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - assigned_at
      - cores
      - created_at
      - duration
      - ended_at
      - expires_at
      - gpu_memory
      - gpus
      - host
      - id
      - memory
      - name
      - pool
      - purpose
      - reason
      - refused
      - slice_memory
      - slices
      - state
      - tags
      - used_cores
      - used_memory
      - user
      - whole_host
    ReservationRequest:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        pool:
          type: string
          maxLength: 255
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
        gpus:
          type: integer
          maximum: 10000
          minimum: 0
        gpu_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
        whole_host:
          type: boolean
          description: Any sizes given are then the least that the host must have.
        host:
          type: string
          nullable: true
          description: The only host that will do.
          maxLength: 255
        tags:
          type: array
          items:
            type: string
          maxItems: 100
        slice_memory:
          oneOf:
          - type: integer
            minimum: 0
          - type: string
          example: 4G
          nullable: true
        duration:
          oneOf:
          - type: number
            minimum: 0
          - type: string
          example: 1h30m
          nullable: true
      example:
        cores: 1
        memory: 1G
        duration: 10m
    Resubmit:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        values:
          type: object
          additionalProperties: {}
          description: For its template's parameters.
        only:
          enum:
          - dead
          - missing
          - null
          type: string
          nullable: true
    Retag:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        add:
          type: array
          items:
            type: string
          maxItems: 100
        remove:
          type: array
          items:
            type: string
          maxItems: 100
    Retry:
      type: object
      description: What every command takes.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        dry_run:
          type: boolean
          default: false
          description: Check it, and change nothing.
        preview:
          type: boolean
          default: false
          description: A dry run that also answers with a `confirmation`.
        confirmation:
          type: string
          description: 'From a preview: change only what it counted, and only once.'
        ids:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          maxItems: 100000
        state:
          type: array
          items:
            enum:
            - waiting
            - depend
            - running
            - succeeded
            - dead
            - eaten
            type: string
          maxItems: 6
        range:
          type: string
          description: It must not cut a chunk.
        stale:
          type: boolean
          description: Only the stale frames.
        dependants:
          type: boolean
          description: Also redo the running and finished frames that depend on these.
      example:
        state:
        - dead
        dry_run: true
    RushPreview:
      type: object
      description: Only for the description of the route.
      properties:
        priority:
          type: integer
          description: What a boost would give it.
        place:
          type: integer
          nullable: true
          description: In its pool's queue, now.
        still_ahead:
          type: integer
          description: Rivals at the top priority that stay ahead.
        rival_pools:
          type: array
          items:
            type: string
          description: Below their shares, so served first.
        frames:
          type: integer
          description: That preempting would stop.
        core_hours:
          type: number
          format: double
          description: That preempting would lose.
        preempt:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          description: The attempts to stop, for the POST.
          maxItems: 10000
        losses:
          type: array
          items:
            $ref: '#/components/schemas/Loss'
        forecast:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
          nullable: true
          description: The job, and those whose finish the boost moves.
        forecast_preempting:
          type: array
          items:
            $ref: '#/components/schemas/Outcome'
          nullable: true
          description: The same with `preempt`, unless that is empty.
      required:
      - core_hours
      - forecast
      - forecast_preempting
      - frames
      - losses
      - place
      - preempt
      - priority
      - rival_pools
      - still_ahead
    Selection:
      type: object
      description: What every command takes.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        dry_run:
          type: boolean
          default: false
          description: Check it, and change nothing.
        preview:
          type: boolean
          default: false
          description: A dry run that also answers with a `confirmation`.
        confirmation:
          type: string
          description: 'From a preview: change only what it counted, and only once.'
        ids:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          maxItems: 100000
        state:
          type: array
          items:
            enum:
            - waiting
            - depend
            - running
            - succeeded
            - dead
            - eaten
            type: string
          maxItems: 6
        range:
          type: string
          description: It must not cut a chunk.
        stale:
          type: boolean
          description: Only the stale frames.
      example:
        range: 1-3
        dry_run: true
    Session:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        kind:
          enum:
          - job
          - driver
          - reservation
          type: string
        name:
          type: string
          maxLength: 255
        url:
          type: string
          nullable: true
        user:
          type: string
        address:
          type: string
          nullable: true
        pool:
          type: string
        reservation:
          type: integer
          nullable: true
        priority:
          type: integer
          maximum: 32767
          minimum: 0
        deadline:
          type: string
          format: date-time
          nullable: true
        no_preempt:
          type: boolean
        timeout:
          type: number
          format: double
          nullable: true
        status:
          enum:
          - running
          - successful
          - failed
          - killed
          - killed_aborted
          - timed_out
          type: string
        counters:
          type: object
          additionalProperties:
            type: object
            additionalProperties:
              type: integer
          readOnly: true
          description: By type; only a driver has any.
        started_at:
          type: string
          format: date-time
        seen_at:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - address
      - counters
      - deadline
      - ended_at
      - id
      - kind
      - name
      - no_preempt
      - pool
      - priority
      - reservation
      - seen_at
      - started_at
      - status
      - timeout
      - url
      - user
    Setback:
      type: object
      properties:
        kind:
          enum:
          - unreachable
          - refused
          - not_joining
          type: string
        message:
          type: string
        failures:
          type: integer
          maximum: 2147483647
          minimum: 0
        since:
          type: string
          format: date-time
        retry_at:
          type: string
          format: date-time
      required:
      - failures
      - kind
      - message
      - retry_at
      - since
    ShiftActions:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
      required:
      - results
      - total
    ShiftEaten:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/Eaten'
      required:
      - results
      - total
    ShiftEvents:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
      required:
      - results
      - total
    ShiftFailed:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/ShiftJob'
      required:
      - results
      - total
    ShiftFinished:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/ShiftJob'
      required:
      - results
      - total
    ShiftHostsOut:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/HostOut'
      required:
      - results
      - total
    ShiftJob:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
        user:
          type: string
        state:
          type: string
        pinned:
          type: boolean
        counts:
          $ref: '#/components/schemas/Counts'
        deadline:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - counts
      - deadline
      - ended_at
      - id
      - name
      - pinned
      - state
      - user
    ShiftKilled:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/KilledJob'
      required:
      - results
      - total
    ShiftLate:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/ShiftJob'
      required:
      - results
      - total
    ShiftNotes:
      type: object
      properties:
        total:
          type: integer
        results:
          type: array
          items:
            $ref: '#/components/schemas/Note'
      required:
      - results
      - total
    ShiftUsage:
      type: object
      properties:
        since:
          type: string
          format: date-time
          description: The report's, or as late as the next midnight.
        core_hours:
          type: number
          format: double
        results:
          type: array
          items:
            $ref: '#/components/schemas/Use'
      required:
      - core_hours
      - results
      - since
    SignInLink:
      type: object
      properties:
        url:
          type: string
          description: It works once, within a day.
      required:
      - url
    SizeLimits:
      type: object
      properties:
        max_file_size:
          type: integer
          description: In bytes.
        max_upload_size:
          type: integer
          description: Of all the files in one manifest.
      required:
      - max_file_size
      - max_upload_size
    Slice:
      type: object
      properties:
        id:
          type: integer
        holder:
          type: string
        reservation:
          type: integer
        host:
          type: string
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
        granted_at:
          type: string
          format: date-time
      required:
      - cores
      - granted_at
      - holder
      - host
      - id
      - memory
      - reservation
    SliceCounts:
      type: object
      properties:
        total:
          type: integer
        in_use:
          type: integer
        available:
          type: integer
        full:
          type: boolean
        empty:
          type: boolean
      required:
      - available
      - empty
      - full
      - in_use
      - total
    SliceRequest:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        holder:
          type: string
          maxLength: 255
      required:
      - holder
    Slot:
      type: object
      properties:
        id:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        job:
          type: integer
        layer:
          type: integer
        host:
          type: string
        state:
          enum:
          - open
          - closing
          - closed
          type: string
        warm:
          type: boolean
          description: It keeps a worker or a setup, and not only a queue.
        cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
        memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        gpus:
          type: integer
          maximum: 2147483647
          minimum: 0
        gpu_memory:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        granted:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Live grants.
        succeeded:
          type: integer
          maximum: 2147483647
          minimum: 0
          description: Grants that succeeded in it.
        start_seconds:
          type: number
          format: double
          description: What its last start cost.
        saved_seconds:
          type: number
          format: double
          description: The starts that it made needless.
        opened_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
          description: When it gave its room back.
      required:
      - cores
      - ended_at
      - gpu_memory
      - gpus
      - granted
      - host
      - id
      - job
      - layer
      - memory
      - opened_at
      - saved_seconds
      - start_seconds
      - state
      - succeeded
      - warm
    Stagger:
      type: object
      description: What every command takes.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        dry_run:
          type: boolean
          default: false
          description: Check it, and change nothing.
        preview:
          type: boolean
          default: false
          description: A dry run that also answers with a `confirmation`.
        confirmation:
          type: string
          description: 'From a preview: change only what it counted, and only once.'
        range:
          type: string
        stagger:
          type: integer
          maximum: 1000000
          minimum: 1
      required:
      - range
      - stagger
      example:
        range: 1-3
        stagger: 2
        dry_run: true
    SubmittedJob:
      type: object
      properties:
        id:
          type: integer
        name:
          type: string
          description: Printable text; need not be unique.
          maxLength: 255
        pool:
          type: string
          description: The pool to book in.
          maxLength: 255
        priority:
          type: integer
          maximum: 100
          minimum: 0
          description: 0-100, higher first. A pool may have a ceiling.
        deadline:
          type: string
          format: date-time
          nullable: true
          description: When it is due. The farm warns if it will be late, and pools
            in deadline mode book by it.
        max_retries:
          type: integer
          maximum: 1000
          minimum: 0
          description: Up to 1,000 retries after a frame's first attempt.
        max_cores:
          type: number
          minimum: 0
          maximum: 1000000
          example: 2
          nullable: true
          description: The most cores the job holds at once.
        workdir:
          type: string
          description: Where frames start. It may be written for another platform.
          maxLength: 4096
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Variables for every layer. $NAME is expanded on the host, as
            in /opt/tool/bin:$PATH. Null but for its owner and wranglers.
        show:
          type: string
          description: A label to filter by.
          maxLength: 255
        shot:
          type: string
          description: A label to filter by.
          maxLength: 255
        batch:
          type: string
          description: A label for jobs that are filtered and compared as one.
          maxLength: 255
        metadata:
          type: object
          additionalProperties: true
          description: Any small mapping, whose entries jobs can be filtered by.
        paused:
          type: boolean
          description: Start no frames until resumed.
        max_dead_frames:
          type: integer
          maximum: 2147483647
          minimum: 0
          nullable: true
          description: The job pauses itself at that many; 0 for never. Unset, it
            does so when nearly all of a layer's frames die the same way.
        auto_eat:
          type: boolean
          description: Eat a frame that would be dead.
        fence:
          type: boolean
          nullable: true
          description: 'What a host that is cut off does with these frames: unset
            pauses them, true kills them, false lets them run on.'
        no_preempt:
          type: boolean
          description: Its frames are never preempted.
        reservation:
          type: integer
          maximum: 9223372036854775807
          minimum: 1
          format: int64
          nullable: true
          description: The id of one of your reservations, which then holds all its
            frames.
        user:
          type: string
        state:
          enum:
          - active
          - succeeded
          - failed
          - killed
          type: string
        counts:
          $ref: '#/components/schemas/Counts'
        stale:
          type: integer
          readOnly: true
          description: The sum of its layers' stale frames.
        held:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Hold'
          description: By setting, what holds until a wrangler lifts it.
        pinned:
          type: boolean
          description: It must finish.
        boosted_until:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        submitted_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
        layers:
          type: array
          items:
            $ref: '#/components/schemas/LayerSummary'
        driver:
          allOf:
          - $ref: '#/components/schemas/LayerSummary'
          nullable: true
          description: The layer that its driver runs as.
        inputs:
          allOf:
          - $ref: '#/components/schemas/JobInputs'
          nullable: true
          description: Null unless it travels.
        values:
          type: object
          additionalProperties: {}
          nullable: true
          readOnly: true
          description: Its template's values. Null if it has none, and but for its
            owner and wranglers.
        paused_itself:
          type: string
          readOnly: true
          description: Why, if dead frames paused it.
        warnings:
          type: array
          items:
            type: string
          description: Each names a layer that the farm, as it is, could not run.
      required:
      - auto_eat
      - batch
      - boosted_until
      - counts
      - deadline
      - driver
      - ended_at
      - env
      - fence
      - held
      - id
      - inputs
      - layers
      - max_cores
      - max_dead_frames
      - max_retries
      - metadata
      - name
      - no_preempt
      - paused
      - paused_itself
      - pinned
      - pool
      - priority
      - reservation
      - shot
      - show
      - stale
      - state
      - submitted_at
      - user
      - values
      - warnings
      - workdir
    Token:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 255
        kind:
          enum:
          - user
          - agent
          - metrics
          - sign_in
          type: string
        user:
          type: string
          nullable: true
        job:
          type: integer
          nullable: true
        parent:
          type: integer
          readOnly: true
          nullable: true
          description: The token that made it. Revoking that one revokes this.
        created_at:
          type: string
          format: date-time
          readOnly: true
        expires_at:
          type: string
          format: date-time
          nullable: true
      required:
      - created_at
      - expires_at
      - id
      - job
      - kind
      - name
      - parent
      - user
    Transfer:
      type: object
      properties:
        done:
          type: integer
          description: Bytes.
        total:
          type: integer
          description: The bytes that the other side lacked.
        trouble:
          type: string
          description: What holds it up, or empty.
      required:
      - done
      - total
      - trouble
    Unblock:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        ids:
          type: array
          items:
            type: integer
            maximum: 9223372036854775807
            minimum: 1
            format: int64
          description: Of frames. Those that wait for nothing are left.
          maxItems: 10000
      required:
      - ids
    Unlock:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        reason:
          type: string
          default: ''
          description: Kept in the audit trail.
          maxLength: 2000
        keep_quarantine:
          type: boolean
          default: false
    UsagePage:
      type: object
      properties:
        since:
          type: string
          format: date-time
          nullable: true
          description: The moment that was meant.
        until:
          type: string
          format: date-time
          nullable: true
          description: The first that is left out.
        results:
          type: array
          items:
            $ref: '#/components/schemas/UsageRow'
        next:
          type: string
          format: uri
          nullable: true
      required:
      - next
      - results
      - since
      - until
    UsageRow:
      type: object
      description: It has a key for each name in `group_by`.
      properties:
        day:
          type: string
          format: date
        show:
          type: string
        shot:
          type: string
        user:
          type: string
        pool:
          type: string
        host:
          type: string
        core_hours:
          type: number
          format: double
          description: Cores times hours, from granted to ended.
        gpu_hours:
          type: number
          format: double
        wasted_core_hours:
          type: number
          format: double
          description: The part of core_hours that failed, preempted and lost attempts
            took.
        frames:
          type: integer
          description: That succeeded.
      required:
      - core_hours
      - day
      - frames
      - gpu_hours
      - host
      - pool
      - shot
      - show
      - user
      - wasted_core_hours
    Use:
      type: object
      properties:
        pool:
          type: string
        user:
          type: string
        core_hours:
          type: number
          format: double
      required:
      - core_hours
      - pool
      - user
    User:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
        role:
          enum:
          - artist
          - wrangler
          - admin
          type: string
      required:
      - id
      - name
      - role
    UsersPassword:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        new_password:
          type: string
          nullable: true
          description: Null leaves the user without one.
          maxLength: 1000
        revoke_tokens:
          type: boolean
          default: false
          description: All the user's, too.
      required:
      - new_password
    WaitReason:
      type: object
      properties:
        code:
          type: string
        message:
          type: string
        hosts:
          type: integer
          nullable: true
          description: How many this rules out.
      required:
      - code
      - hosts
      - message
    Webhook:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        url:
          type: string
          maxLength: 2000
        secret:
          description: Empty for a random one.
          oneOf:
          - type: string
            maxLength: 255
            minLength: 16
          - type: string
            maxLength: 0
        events:
          type: array
          items:
            enum:
            - job_succeeded
            - job_failed
            - job_killed
            - job_paused_itself
            - job_late
            - approval_needed
            - host_lost
            - budget_low
            - budget_spent
            - hook_failed
            type: string
          default:
          - job_succeeded
          - job_failed
          - job_killed
          - job_paused_itself
          - job_late
          - approval_needed
          - host_lost
          - budget_low
          - budget_spent
          - hook_failed
          maxItems: 10
        enabled:
          type: boolean
        id:
          type: integer
        wait_until:
          type: string
          format: date-time
          nullable: true
          description: From a Retry-After.
      required:
      - enabled
      - events
      - id
      - name
      - secret
      - url
      - wait_until
    WebhookSettings:
      type: object
      description: Refuses an unknown key, which is usually a misspelt one.
      properties:
        name:
          type: string
          maxLength: 255
        url:
          type: string
          maxLength: 2000
        secret:
          description: Empty for a random one.
          oneOf:
          - type: string
            maxLength: 255
            minLength: 16
          - type: string
            maxLength: 0
        events:
          type: array
          items:
            enum:
            - job_succeeded
            - job_failed
            - job_killed
            - job_paused_itself
            - job_late
            - approval_needed
            - host_lost
            - budget_low
            - budget_spent
            - hook_failed
            type: string
          default:
          - job_succeeded
          - job_failed
          - job_killed
          - job_paused_itself
          - job_late
          - approval_needed
          - host_lost
          - budget_low
          - budget_spent
          - hook_failed
          maxItems: 10
        enabled:
          type: boolean
      required:
      - name
      - url
      example:
        name: chat
        url: https://chat.example.com/hooks/farm
    Wedge:
      type: object
      description: A job file, and beside its keys these.
      properties:
        each:
          type: object
          additionalProperties:
            type: array
            items:
              oneOf:
              - type: string
              - type: number
            maxItems: 1000
          description: By parameter, its values. There is a job for each combination.
        jobs:
          type: array
          items:
            type: object
            additionalProperties: {}
          default:
          - {}
          description: For each job, keys such as `values` to lay over the file's.
          maxItems: 1000
    Why:
      type: object
      properties:
        summary:
          type: string
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/WaitReason'
        can_run:
          type: boolean
          description: False if no host of this farm could run it.
      required:
      - can_run
      - reasons
      - summary
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
    cookieAuth:
      type: apiKey
      in: cookie
      name: sessionid

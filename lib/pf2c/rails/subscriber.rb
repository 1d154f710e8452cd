# frozen_string_literal: true

module Pf2c
  # Hears one of Active Support's notifications while a recording runs.
  class Subscriber
    class << self
      # The block gets the payload, and the start on the profiler's clock.
      def listen(event, &handler)
        ::ActiveSupport::Notifications.monotonic_subscribe(event, new(handler)) if Pf2c.supported?
      end

      # The block gets the payload, and gives the marker's name and data. A repeatable marker gets its stack when the
      # first value of its data repeats in a unit.
      def mark(event, is_repeatable: false)
        listen(event) do |payload, started|
          name, data = yield payload
          exception = payload[:exception]
          data[:error] = exception.first if exception # its message may hold values
          is_repeatable ? Native::Labels.repeatable_span(name, started, data) : Native::Labels.span(name, started, data)
        end
      end
    end

    def initialize(handler)
      @handler = handler
    end

    # Active Support asks first, and builds no event that nobody would hear.
    def silenced?(_event) = !Native::Sampler.sampling?

    def call(_event, start, finish, _id, payload) = hear(payload) { finish - start }

    # An event that was timed elsewhere, as an asynchronous query is. Left to itself, Active Support would hand its
    # times to `call`: in seconds from 7.1.4 on, but in milliseconds before.
    def publish_event(event) = hear(event.payload) { event.duration / 1000.0 }

    private

    # The block gives the event's length in seconds.
    def hear(payload)
      @handler.call(payload, Native::Labels.now - (yield * 1e9).to_i) if Native::Sampler.sampling?
    rescue StandardError
      nil # any library may send an event of this name, with a payload of its own
    end
  end
  private_constant :Subscriber
end

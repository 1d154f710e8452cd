# frozen_string_literal: true

require_relative "marker_cache"
require_relative "sql"

module Pf2c
  # Makes markers of Active Record's queries. It is a subscriber, since Active Record has one of this kind already, and
  # has no `silenced?`, since Active Support would then sort its subscribers again for each query.
  module Queries
    MARKERS = MarkerCache.new { |sql, name| [name && name != "SQL" ? "sql #{name}" : "sql", { sql: }] }

    class << self
      def call(_event, start, finish, _id, payload) = (mark(payload, finish - start) if Native::Sampler.sampling?)

      # A query that was timed elsewhere, as an asynchronous one is. Left to itself, Active Support would hand its
      # times to `call`: in seconds from 7.1.4 on, but in milliseconds before.
      def publish_event(event) = (mark(event.payload, event.duration / 1000.0) if Native::Sampler.sampling?)

      private

      def mark(payload, seconds)
        started = Native::Labels.now - (seconds * 1e9).to_i
        sql = Sql.without_values(payload[:sql], payload[:connection]&.adapter_name)
        Native::Labels.repeatable_span(MARKERS.fetch(sql, payload[:name]&.to_s, more_in(payload)), started, nil)
      rescue StandardError
        nil # any library may send an event of this name, with a payload of its own
      end

      def more_in(payload)
        cached = payload[:cached]
        async = payload[:async]
        error = payload[:exception]&.first # its message may hold values
        { cached: cached || nil, async: async || nil, error: } if cached || async || error
      end
    end

    ::ActiveSupport::Notifications.monotonic_subscribe("sql.active_record", self) if Pf2c.supported?
  end
  private_constant :Queries
end

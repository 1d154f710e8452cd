# frozen_string_literal: true

module Bench
  module Service
    # The least that times a request, its queries, renders and connections: it reads the clock, and keeps nothing.
    module BareRails
      def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      Middleware = Struct.new(:app) do
        def call(env)
          BareRails.now
          status, headers, body = app.call(env)
          [status, headers, Rack::BodyProxy.new(body) { BareRails.now }]
        end
      end

      module Renders
        NAMES = %w[template layout partial].to_h { ["render_#{_1}.action_view", true] }.freeze

        def instrument(name, payload = {})
          is_timed = NAMES[name] && BareRails.now
          super
        ensure
          BareRails.now if is_timed
        end
      end

      module Leases
        def checkout(...) = super.tap { BareRails.now }
        def checkin(...) = BareRails.now && super
      end

      ShortApp.config.middleware.unshift(Middleware)
      ActiveSupport::Notifications.singleton_class.prepend(Renders)
      ActiveSupport::Notifications.monotonic_subscribe("sql.active_record") { |_name, _start, _end, _id, _payload| nil }
      ActiveSupport.on_load(:active_record) { ActiveRecord::ConnectionAdapters::ConnectionPool.prepend(Leases) }
    end
  end
end

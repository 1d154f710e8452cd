# frozen_string_literal: true

require_relative "../boot/when_loaded"

module Pf2c
  # Marks each request of Net::HTTP, on which most other clients are built.
  module NetHttpMarkers
    Labels = Native::Labels
    # An address that is no host may be a whole URL, with its password.
    HOST = /\A(?:[\w.-]+|\[?[\h.:]+(?:%\w+)?\]?)\z/n
    # A request that follows its connect this closely is marked together with it.
    LONGEST_GAP_NS = 10_000_000
    # Net::HTTP connects inside a request too, and calls `request` again once it has.
    CONNECT = <<~RUBY
        started = Native::Labels.now unless @__pf2c_in_request
        ORIGINAL(...)
      rescue ::Exception => error
        raise
      ensure
        @__pf2c_connect = NetHttpMarkers.connected(address, started, error) if started
    RUBY
    REQUEST = <<~RUBY
        unless @__pf2c_in_request
          started = @__pf2c_in_request = NetHttpMarkers.start_of_request(address, @__pf2c_connect)
          @__pf2c_connect = nil
        end
        response = ORIGINAL(request, ...)
      rescue ::Exception => error
        raise
      ensure
        if started
          @__pf2c_in_request = nil
          NetHttpMarkers.requested(address, started, request, response, error)
        end
    RUBY

    class << self
      # What the next request must know of a connect.
      def connected(address, started, error)
        return [started, Labels.now, Fiber.current.object_id] unless error

        mark(address, started, { method: "connect", error: error.class.name })
        nil
      end

      def start_of_request(address, connect)
        now = Labels.now
        started, ended, fiber = connect
        return now unless started && fiber == Fiber.current.object_id
        return started if now - ended < LONGEST_GAP_NS

        mark(address, started, { method: "connect" }, ended)
        now
      end

      def requested(address, started, request, response, error)
        mark(address, started, { method: request.method, status: response&.code, error: error&.class&.name })
      rescue StandardError
        nil # not a request, which Net::HTTP has raised about
      end

      private

      def mark(address, started, data, ended = Labels.now)
        host = HOST.match?(address.to_s.b) ? address : "[other]"
        Labels.span_with_stack("http #{host}", started, data, ended)
      end
    end

    WhenLoaded.call("Net::HTTP", :request) do |http|
      # WebMock gives the name to a subclass, which passes on the requests that are real.
      http = http.superclass while http.superclass.method_defined?(:request_get)
      Wrapper.new(http, :connect, "...", CONNECT).install
      Wrapper.new(http, :request, "request, ...", REQUEST).install
    end
  end
  private_constant :NetHttpMarkers
end

# frozen_string_literal: true

module Pf2c
  class Middleware
    # One request, from the call of the application to the end of its body.
    class Request
      Labels = Native::Labels
      KEY = "pf2c.request"
      # Rails 7.1 turns the env of a request that fails into that of a GET of its error page, and leaves this in it.
      FAILED_METHOD = "action_dispatch.original_request_method"
      HIJACK = "rack.hijack"
      # Only these methods become labels, because a client can send any word as its method.
      METHODS = %w[GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY].to_h { [_1, _1] }.freeze

      def self.of(env) = env[KEY]

      def initialize(env, routes, log)
        @env = env
        @routes = routes
        @path = env["PATH_INFO"] # routers change it
        @method = http_method
        @line = (TraceLine.new(log) if log)
        @block = Labels.open({ method: @method })
        @is_outermost = !env[KEY]
        begin_span if @is_outermost
        env[KEY] ||= self
      end

      def serve(app)
        response = run { app.call(@env) }
        later = Faults.contain(@env) { follow(response) }
        later || response
      ensure
        finish unless later
      end

      # Runs a part of the response that comes after the application has returned, and is its last.
      def conclude(&)
        @is_finished ? yield : run(&)
      ensure
        finish
      end

      # For a framework that knows the labels early, so that a request that never ends has them too.
      def add_labels(labels = {})
        @route = labels[:route] = @routes.of_framework(@env)
        Labels.amend(@block, labels)
        Labels.rename_span(@span, "#{@method} #{@route}") if @route
      end

      private

      def begin_span
        queued = QueueTime.of(@env)
        @span = Labels.open_span("#{@method} #{@routes.expected(@env, @path)}", nil, @block)
        Labels.within(@block) { Labels.queue_before(@span, queued) } if queued
      end

      def http_method = METHODS.fetch(@env[FAILED_METHOD] || @env["REQUEST_METHOD"], "OTHER")

      def run(&block)
        line = @line
        line ? line.measure(@env) { Labels.within(@block, &block) } : Labels.within(@block, &block)
      rescue Exception => e # rubocop:disable Lint/RescueException
        @error ||= e.class.name
        raise
      end

      # The response to give instead, if some of its work is still to come.
      def follow(response)
        status, headers, body = response
        @status = status.to_i
        return if @env["rack.hijack_io"] || @status == -1

        hijack = headers[HIJACK] if headers.is_a?(Hash)
        headers = headers.merge(HIJACK => ->(stream) { conclude { hijack.call(stream) } }) if hijack
        [status, headers, Body.new(body, self)] if hijack || !body.instance_of?(Array)
      end

      def finish
        return if @is_finished

        @is_finished = true
        Faults.contain(@env) { record }
        Faults.contain(@env) { release }
      end

      def record
        method = http_method # Rack::MethodOverride changes it
        route = @routes.name(@env, @path, @status) { @env[FAILED_METHOD] ? @route : @routes.of_framework(@env) }
        Labels.amend(@block, { method:, route: }) unless route.equal?(@route) && method.equal?(@method)
        outcome = { status: @status, error: @error }
        Labels.within(@block) { Labels.close_span(@span, "#{method} #{route}", outcome) } if @is_outermost
        @line&.write({ method:, route:, **outcome })
      end

      def release
        @env.delete(KEY) if @is_outermost
        Labels.close(@block)
      end
    end
    private_constant :Request
  end
end

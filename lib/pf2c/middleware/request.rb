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
      OTHER_METHOD = "OTHER"
      METHOD_LABELS = [*METHODS.values, OTHER_METHOD].to_h { [_1, Labels.pairs({ method: _1 })] }.freeze

      def self.of(env) = env[KEY]

      # Nil if it is served by another of these already, and there is nothing to add.
      def self.for(env, routes, log)
        is_outermost = !env[KEY]
        new(env, routes, log, is_outermost) if is_outermost || log
      rescue *Faults::ERRORS => e
        Faults.report(env, e)
      end

      def initialize(env, routes, log, is_outermost)
        @env = env
        @routes = routes
        @path = env["PATH_INFO"] # routers change it
        @method = http_method
        @line = (TraceLine.new(log) if log)
        @block = Labels.open(METHOD_LABELS[@method])
        @is_outermost = is_outermost
        @span = @route = @status = @error = @is_finished = nil # one shape for all, with room from the start
        begin_span if @is_outermost
      end

      def serve(app)
        response = run { app.call(@env) }
        later = follow(response)
        later || response
      ensure
        finish unless later || @is_finished
      end

      # Runs a part of the response that comes after the application has returned, and is its last.
      def conclude(&)
        @is_finished ? yield : run(&)
      ensure
        finish unless @is_finished
      end

      # For a framework that knows the labels early, so that a request that never ends has them too.
      def add_labels(controller = nil, action = nil)
        names = RouteNames.of(@route = @routes.of_framework(@env))
        Labels.amend(@block, names.labels(controller, action))
        Labels.rename_span(@span, names.marker(@method)) if @route
      rescue *Faults::ERRORS => e
        Faults.report(@env, e)
      end

      private

      def begin_span
        queued = QueueTime.of(@env) if Native::Sampler.sampling?
        @span = Labels.open_service_span(RouteNames.of(@routes.expected(@env, @path)).marker(@method), nil, @block)
        Labels.queue_before(@span, queued, @block) if queued
        @env[KEY] = self
      end

      def http_method = METHODS.fetch(@env[FAILED_METHOD] || @env["REQUEST_METHOD"], OTHER_METHOD)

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
      rescue *Faults::ERRORS => e
        Faults.report(@env, e)
      end

      def finish
        @is_finished = true
        record if @line || Native::Sampler.sampling?
      rescue *Faults::ERRORS => e
        Faults.report(@env, e)
      ensure
        release
      end

      def record
        method = http_method # Rack::MethodOverride changes it
        route = @routes.name(@env, @path, @status, @env[FAILED_METHOD] ? @route : @routes.of_framework(@env))
        Labels.amend(@block, { method:, route: }) unless route.equal?(@route) && method.equal?(@method)
        Labels.close_span(@span, marker(method, route), nil, @block) if @is_outermost
        @line&.write({ method:, route:, status: @status, error: @error })
      end

      def marker(method, route)
        return RouteNames.of(route).outcome(method, @status) unless @error

        Labels.marker("#{method} #{route}", { status: @status, error: @error })
      end

      def release
        Labels.close(@block)
        return unless @is_outermost

        Labels.drop_span(@span)
        @env.delete(KEY)
      rescue *Faults::ERRORS => e
        Faults.report(@env, e)
      end
    end
    private_constant :Request
  end
end

# frozen_string_literal: true

require_relative "../pf2c"
require_relative "integrations/net_http"

module Pf2c
  Extras.watch_pools if supported?

  # Labels and marks the requests of a Rack 2 or 3 application. See docs/reference/services.md.
  class Middleware
    require_relative "middleware/body"
    require_relative "middleware/faults"
    require_relative "middleware/profile_page"
    require_relative "middleware/queue_time"
    require_relative "middleware/request"
    require_relative "middleware/route_names"
    require_relative "middleware/routes"
    require_relative "middleware/sinatra_routes"
    require_relative "middleware/trace_line"

    # The settings are one Hash, so that Rails can hand over config.pf2c before it is filled.
    def initialize(app, settings = {})
      @app = app
      configure(**settings)
      SinatraRoutes.install
    end

    def call(env)
      page = @page
      return page.respond(env) { labelled(_1) } if page&.wanted?(env)

      @log || Native::Labels.are_kept? ? labelled(env) : @app.call(env)
    end

    private

    def configure(route: nil, authorize: nil, profile: nil, log: nil)
      check(:route, route, :call)
      check(:authorize, authorize, :call)
      check(:log, log, :info, :write)
      raise ArgumentError, "profile needs authorize, which says who may profile a request" if profile && !authorize

      @routes = Routes.new(route)
      @page = (ProfilePage.new(authorize, profile || {}) if authorize)
      @log = log
    end

    def check(name, value, *methods)
      return if value.nil? || methods.any? { value.respond_to?(_1) }

      raise ArgumentError, "#{name} must respond to #{methods.join(" or ")}, which #{value.class} does not"
    end

    def labelled(env)
      request = Request.for(env, @routes, @log)
      request ? request.serve(@app) : @app.call(env)
    end
  end
end

# frozen_string_literal: true

module Pf2c
  # Tells a request its route as soon as Sinatra has found it, so that one that never ends has a name.
  module SinatraRoutes
    Request = Middleware.const_get(:Request)

    class << self
      def install
        base = WhenLoaded.find("Sinatra::Base") if Pf2c.supported? && !installed?
        return unless base

        @is_installed = true
        Wrapper.new(base, :route_eval, "...", "SinatraRoutes.found(env)\nORIGINAL(...)").install
      end

      def installed? = @is_installed

      def found(env) = (Request.of(env)&.add_labels if env.is_a?(Hash))
    end
  end
  private_constant :SinatraRoutes
end

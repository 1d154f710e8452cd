# frozen_string_literal: true

require "json"
require "tempfile"
require "webrick"

require_relative "../viewer/viewer"

module Pf2c
  class Server < WEBrick::HTTPServer
    # Answers the paths that follow the secret token in the URL. viewer/feed.js makes these requests.
    class Routes
      BINARY = "application/octet-stream"
      JSON_TYPE = "application/json"
      NO_CONTENT = 204

      class << self
        def reply(response, type, body)
          response["content-type"] = type
          response.body = body
        end

        def refuse(response, status, reason)
          response.status = status
          reply(response, "text/plain; charset=utf-8", "#{reason}\n")
        end
      end

      def initialize(served)
        @served = served
      end

      def answer(route, response)
        case route
        when "" then Routes.reply(response, "text/html; charset=utf-8", Viewer.served_page)
        when "status" then Routes.reply(response, JSON_TYPE, JSON.generate(@served.status))
        when "data" then Routes.reply(response, BINARY, @served.data)
        when %r{\Aanswers/\d{1,18}\z} then send_answers(response, route.delete_prefix("answers/").to_i)
        when "base" then send_if_any(response, BINARY, @served.base_data)
        when "diff" then send_if_any(response, JSON_TYPE, @served.diff)
        when "profile" then send_firefox(response)
        when %r{\Asource/\d{1,9}\z} then send_source(response, route.delete_prefix("source/").to_i)
        else send_if_any(response, BINARY, nil)
        end
      rescue Error, SystemCallError => e
        Routes.refuse(response, 500, Output.printable(e.message))
      end

      private

      def send_if_any(response, type, body)
        body ? Routes.reply(response, type, body) : Routes.refuse(response, 404, "There is nothing here.")
      end

      # That the profile has grown meanwhile is no error, which a browser would log.
      def send_answers(response, version)
        answers = @served.answers(version)
        answers ? Routes.reply(response, BINARY, answers) : response.status = NO_CONTENT
      end

      # A file is asked for by the id of its path in the profile, so no request can name a path.
      def send_source(response, file)
        status, text = @served.source(file)
        response["pf2c-source"] = status
        send_if_any(response, BINARY, (text if status == "found"))
      end

      # Through a file, since it can be gigabytes and a slow client must not keep the profile locked. WEBrick closes it.
      def send_firefox(response)
        file = Tempfile.create("pf2c-firefox", binmode: true)
        File.unlink(file.path)
        @served.write_firefox(file)
        response["content-length"] = file.pos.to_s
        file.rewind
        Routes.reply(response, JSON_TYPE, file)
      rescue StandardError
        file&.close
        raise
      end
    end
  end
end

# frozen_string_literal: true

class ReportsController < ActionController::Base
  def show
    Stopwatch.measure(:view) { render_calendar }
  end

  private

  def render_calendar = render(:show, locals: { year: params[:year].to_i })
end

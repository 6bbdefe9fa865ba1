//! Line charts of durations, drawn by plotters as SVG that takes its colours from the page's theme.

use std::fmt::Write;
use std::ops::RangeInclusive;

use minijinja::HtmlEscape;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use rocpd_convert::screen;

use crate::{Error, Result};

const SIZE: (u32, u32) = (600, 220);
const FONT: (&str, u32) = ("sans-serif", 14);
/// With more points than this, dots would hide the line.
const MOST_DOTS: usize = 80;
/// Tips are spread over at most this many strips.
const MOST_TIPS: usize = 200;

/// A colour of the theme. Plotters is given a stand-in, which is then replaced by the CSS variable.
#[derive(Clone, Copy)]
pub enum Ink {
    Accent,
    Muted,
    Grid,
    Good,
    Bad,
}

impl Ink {
    const VARIABLES: [(Self, &str); 5] = [
        (Self::Accent, "accent"),
        (Self::Muted, "muted"),
        (Self::Grid, "line"),
        (Self::Good, "good"),
        (Self::Bad, "bad"),
    ];

    fn stand_in(self) -> RGBColor {
        RGBColor(1, 0, self as u8)
    }
}

/// A stretch of points that share a level and its noise.
pub struct Band {
    pub points: RangeInclusive<usize>,
    pub level: f64,
    pub noise: RangeInclusive<f64>,
    /// The relative change with which it begins.
    pub shift: Option<f64>,
}

/// Nanoseconds over points that count from 0.
pub struct LineChart<'a> {
    pub lines: Vec<(Ink, Vec<Option<f64>>)>,
    pub bands: Vec<Band>,
    /// What stands below a point.
    pub tick: &'a dyn Fn(usize) -> String,
    /// What pointing at it shows.
    pub tip: &'a dyn Fn(usize) -> String,
}

impl LineChart<'_> {
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        let tips = self
            .draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
            .map_err(Error::drawing)?;
        for (ink, variable) in Ink::VARIABLES {
            svg = svg.replace(&format!("\"#0100{:02X}\"", ink as u8), &format!("\"var(--{variable})\""));
        }
        Ok(svg.replace("</svg>", &(tips + "</svg>")))
    }

    fn count(&self) -> usize {
        self.lines.iter().map(|(_, values)| values.len()).max().unwrap_or_default().max(1)
    }

    /// The values with a margin, which is never so tight that a quiet series looks wild.
    fn value_range(&self) -> std::ops::Range<f64> {
        let edges = self.bands.iter().flat_map(|band| [*band.noise.start(), *band.noise.end()]);
        let values = self.lines.iter().flat_map(|(_, values)| values.iter().flatten().copied()).chain(edges);
        let (low, high) = values
            .filter(|value| value.is_finite())
            .fold((f64::MAX, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)));
        let margin = (0.2 * (high - low)).max(0.03 * high).max(1.0);
        (low.min(high) - margin).max(0.0)..high + margin
    }

    /// Returns the elements that carry the tips, for which plotters has no notion.
    fn draw(
        &self,
        area: &DrawingArea<SVGBackend<'_>, plotters::coord::Shift>,
    ) -> Result<String, Box<dyn std::error::Error>> {
        let (count, values) = (self.count(), self.value_range());
        let mut chart = ChartBuilder::on(area)
            .margin(6)
            .margin_right(24)
            .x_label_area_size(24)
            .y_label_area_size(70)
            .build_cartesian_2d(-0.5..count as f64 - 0.5, values.clone())?;
        let tick = |at: &f64| {
            if at.fract() == 0.0 && *at >= 0.0 { (self.tick)(*at as usize) } else { String::new() }
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(Ink::Grid.stand_in())
            .axis_style(TRANSPARENT)
            .label_style(FONT.into_font().color(&Ink::Muted.stand_in()))
            .x_labels(7)
            .y_labels(5)
            .x_label_formatter(&tick)
            .y_label_formatter(&|value| screen::duration(*value))
            .draw()?;
        for Band { points, level, noise, shift } in &self.bands {
            let (left, right, muted) =
                (*points.start() as f64 - 0.5, *points.end() as f64 + 0.5, Ink::Muted.stand_in());
            let corners = [(left, *noise.start()), (right, *noise.end())];
            chart.draw_series([Rectangle::new(corners, muted.mix(0.16).filled())])?;
            chart.draw_series([PathElement::new([(left, *level), (right, *level)], muted.mix(0.7))])?;
            if let Some(shift) = *shift {
                let ink = if shift > 0.0 { Ink::Bad } else { Ink::Good }.stand_in();
                chart.draw_series([PathElement::new(
                    [(left, values.start), (left, values.end)],
                    ink.stroke_width(2),
                )])?;
                let style = FONT.into_font().color(&ink).pos(Pos::new(HPos::Right, VPos::Top));
                let label = Text::new(crate::page::signed_percent(shift), (-5, 0), style);
                chart.draw_series([EmptyElement::at((left, values.end)) + label])?;
            }
        }
        for (ink, line) in &self.lines {
            let points =
                || line.iter().enumerate().filter_map(|(index, value)| Some((index as f64, (*value)?)));
            chart.draw_series([PathElement::new(
                points().collect::<Vec<_>>(),
                ink.stand_in().stroke_width(2),
            )])?;
            let dotted = points().filter(|_| count <= MOST_DOTS);
            chart.draw_series(dotted.map(|point| Circle::new(point, 3, ink.stand_in().filled())))?;
        }
        area.present()?;

        let (mut tips, stride) = (String::new(), count.div_ceil(MOST_TIPS));
        for index in (0..count).step_by(stride) {
            let (left, top) = chart.backend_coord(&(index as f64 - 0.5, values.end));
            let (right, bottom) =
                chart.backend_coord(&((index + stride).min(count) as f64 - 0.5, values.start));
            let (width, height, tip) = (right - left, bottom - top, (self.tip)(index));
            let place = format!(r#"x="{left}" y="{top}" width="{width}" height="{height}""#);
            writeln!(tips, r#"<rect class="strip" {place} data-tip="{}"/>"#, HtmlEscape(&tip))?;
        }
        Ok(tips)
    }
}

/// Durations as the values of a line.
pub fn line(nanoseconds: impl IntoIterator<Item = i64>) -> Vec<Option<f64>> {
    nanoseconds.into_iter().map(|value| Some(value as f64)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_draw_in_the_colours_of_the_theme_and_labels_stay_text() {
        let label = |_| "</svg><script>".to_owned();
        for values in [vec![], vec![0], vec![7, 7, 7], vec![-5, i64::MAX], (0..5000).collect()] {
            let lines = vec![(Ink::Accent, line(values))];
            let svg = LineChart { lines, bands: Vec::new(), tick: &label, tip: &label }.svg().unwrap();
            assert!(svg.contains("var(--muted)") && !svg.contains("\"#0100"), "{svg}");
            assert!(!svg.contains("<script") && svg.matches("</svg>").count() == 1, "{svg}");
        }
    }
}

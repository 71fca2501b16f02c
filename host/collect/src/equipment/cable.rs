//! What one port tells of its cable.

use madcap_core::module::{self, Memory};
use madcap_core::policy::Skip;
use madcap_core::wire::mellanox::{
    self, AccessHeader, Histogram, HistogramBins, LaneMap, LinkOperation, LinkStatistics,
    ModuleAccess, ModuleInfo, PageSelect, Query,
};
use madcap_model::{
    Advice, Bin, CableEnd, Cause, Gap, LastDown, Module, Reading, Reason, field_text,
};
use zerocopy::IntoBytes;

use super::agent::{ChipPort, VendorAgent, failure};

impl VendorAgent<'_> {
    pub async fn cable(
        &self,
        port: ChipPort,
        is_up: Reading<()>,
        is_degraded: bool,
        has_histogram: bool,
    ) -> CableEnd {
        let mut end = CableEnd::unread(Gap::NOT_REQUESTED);
        // A port without a link may have no cage either.
        end.module = self.module(port, is_degraded).await.map_err(|gap| {
            if is_up.is_err() && gap.is_refusal() { Reason::Refused.into() } else { gap }
        });
        end.last_down = self.read_optional(port.query()).await.map(LastDown::new);
        if let Err(gap) = is_up {
            (end.fec, end.ber, end.advice) = (Err(gap), Err(gap), self.advice(port).await);
            return end;
        }
        let operation = self.read_optional(port.query::<LinkOperation>()).await;
        end.fec = operation.map(|it| it.fec().to_string());
        end.ber = self.read_optional(port.query::<LinkStatistics>()).await.map(Into::into);
        if has_histogram {
            end.advice = self.advice(port).await;
            end.histogram = self.histogram(port).await;
        }
        end
    }

    /// The firmware's own decoding takes one read, and the module's memory up to ten.
    async fn module(&self, port: ChipPort, is_degraded: bool) -> Reading<Module> {
        let (mut module, map) = match self.read(port.query::<ModuleInfo>()).await {
            Ok(page) => (page.module().ok_or(Skip::NoModule)?, None),
            Err(Gap::Skipped(Reason::Refused)) => {
                let map = self.read(port.query::<LaneMap>()).await?;
                (self.memory(map.module().ok_or(Skip::NoCage)?).await?, Some(map))
            }
            Err(gap) => return Err(gap),
        };
        // The vendor's sources disagree on how firmware gives this rating, which may now be blamed.
        if is_degraded && map.is_none() && module.form.is_cmis() && module.rating != 0 {
            module.rating = self.own_rating(port).await.unwrap_or(0);
        }
        // The module's lanes may be another port's, so none is shown unless it is known to be this one's.
        let has_lanes = module.rx_power.or(module.tx_power).or(module.bias).is_some();
        let map = match map {
            None if has_lanes => match self.read_optional(port.query::<LaneMap>()).await {
                Err(Gap::Skipped(_)) => None,
                map => Some(map?),
            },
            map => map,
        };
        Ok(Module::new(&module, &Vec::from_iter(map.iter().flat_map(LaneMap::lanes))))
    }

    /// The rating in the module's own memory, or none.
    async fn own_rating(&self, port: ChipPort) -> Option<u16> {
        let cage = self.read(port.query::<LaneMap>()).await.ok()?.module()?;
        Some(self.memory(cage).await.ok()?.rating)
    }

    async fn memory(&self, module: u8) -> Reading<module::Module> {
        let mut memory = Memory::default();
        while let Some(span) = memory.wanted() {
            let access = self.read(Query::of_module(module, span)).await?;
            match access.status() {
                0 if (access.module(), access.span()) == (module, Some(span)) => {
                    memory.store(&access.data())
                }
                0 => return Err(failure(Cause::Nonsense)),
                ModuleAccess::ABSENT => return Err(Skip::NoModule.into()),
                _ => return Err(failure(Cause::ModuleSilent)),
            }
        }
        memory.decode().ok_or(Reason::UnknownModule.into())
    }

    async fn advice(&self, port: ChipPort) -> Reading<Advice> {
        let query = port.query::<mellanox::Advice>();
        let mut page = self.read_optional(query).await?;
        let before_text = size_of::<PageSelect>() + page.as_bytes().len() - page.text().len();
        let intact = self.intact_bytes() - before_text;
        let text = if page.text()[..intact].contains(&0) {
            field_text(&page.text()[..intact])
        } else if self.intact_bytes() == AccessHeader::BLOCK_SIZE {
            self.read_block(query, 1, &mut page).await?;
            field_text(&page.text())
        } else {
            field_text(&page.text()[..intact]).map(|text| text + "…")
        };
        Ok(Advice { code: page.code(), text: text.unwrap_or_default() })
    }

    async fn histogram(&self, port: ChipPort) -> Reading<Vec<Bin>> {
        let bins = self.read_optional(port.query::<HistogramBins>()).await?;
        let counts = self.read_optional(port.query::<Histogram>()).await?;
        Ok(bins
            .ranges()
            .zip(counts.counts())
            .map(|(errors, blocks)| Bin { errors, blocks })
            .collect())
    }
}
